"""The kinds of simulation."""
