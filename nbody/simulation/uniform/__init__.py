"""Runs the uniform mode: from start to end, or in a game loop."""
