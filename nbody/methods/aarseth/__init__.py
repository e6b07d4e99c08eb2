"""Aarseth."""
