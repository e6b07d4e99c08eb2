"""Hermite."""
