"""Plain-text tables of bodies."""
