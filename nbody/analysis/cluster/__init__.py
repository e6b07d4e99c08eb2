"""A run seen as a star cluster: its shape, its energies and its binaries."""
