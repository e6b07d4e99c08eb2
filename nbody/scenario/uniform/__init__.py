"""The keys of `mode: uniform`."""

from nbody.scenario.uniform.entries import KINDS
from nbody.scenario.uniform.finish import finish
from nbody.scenario.uniform.settings import UniformSettings

__all__ = ["KINDS", "UniformSettings", "finish"]
