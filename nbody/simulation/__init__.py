"""Runs the kernels on a scenario: from start to end, or by hand."""
