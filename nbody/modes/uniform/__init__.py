"""The keys of `mode: uniform`."""

from nbody.modes.uniform.entries import KINDS
from nbody.modes.uniform.finish import finish
from nbody.modes.uniform.settings import UniformSettings

__all__ = ["KINDS", "UniformSettings", "finish"]
