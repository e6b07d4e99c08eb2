"""The kinds of entry in `bodies`."""
