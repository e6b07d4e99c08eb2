"""Bodies in one uniform field, among walls."""
