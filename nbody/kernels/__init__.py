"""Compiled code: arrays in, arrays out. docs/architecture.md explains how the parts fit."""
