"""Runs: in memory, and in their HDF5 files."""
