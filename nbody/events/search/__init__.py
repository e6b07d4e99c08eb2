"""Finds events inside steps, before those steps are taken.

As a body begins a step, its path over the step is written down. Two bodies are searched
from now until either path ends, so every moment is searched once, with shared or block steps, and
nothing ever has to be undone.
"""
