"""The entries with a `model`. A new one is a file with a subclass of Model, added to MODELS."""

from typing import Annotated, Any

from pydantic import ConfigDict

from nbody.entries.base import Entry
from nbody.keys.values import one_of
from nbody.models.base import Model
from nbody.models.disk import Disk
from nbody.models.galaxy import Galaxy
from nbody.models.hernquist import Hernquist
from nbody.models.king import King
from nbody.models.plummer import Plummer
from nbody.models.solar_system import SolarSystem
from nbody.models.uniform_sphere import UniformSphere

__all__ = ["MODELS", "Model", "UnknownModel"]

MODELS: tuple[type[Model], ...] = (
    SolarSystem,
    Plummer,
    King,
    Hernquist,
    UniformSphere,
    Disk,
    Galaxy,
)


class UnknownModel(Entry):
    """Takes what no model did, to refuse it."""

    marker = "model"
    model_config = ConfigDict(extra="ignore")

    model: Annotated[str, one_of(*(str(model.title) for model in MODELS))]

    def resolve(self, context: Any) -> Any:
        raise AssertionError("a known model is recognized before this")
