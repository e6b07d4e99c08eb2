"""Speed beside peers. `make bench` runs them all.

A benchmark is a module here whose `measure()` yields `Row`s. Its docstring's first line is the
heading of its table.
"""
