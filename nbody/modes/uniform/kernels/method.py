"""What the event loop asks of a method, which is compiled by itself: the law of a new segment."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba

from nbody.core.jit import inline
from nbody.core.parts import Call, Part, run
from nbody.core.simd import Pack, Table
from nbody.core.simd.pack import Shape
from nbody.modes.uniform.kernels.forces import Forces
from nbody.modes.uniform.kernels.scene import BODY, STATE, Scene


class Segments(NamedTuple):
    """The fields of the scene that a method works on."""

    bodies: Any
    segments: Table
    pieces: Table
    gravity: Table
    state: Any


class Method(Part):
    step: float  # zero if it has no fixed one
    law: list[Call]


def new_method(law: Callable[..., None], part: Part, step: float = 0.0) -> Method:
    """`law(part, segments, i, v, forces)` sets the law of body `i`, and may end it sooner."""
    vector, number, table = Shape(3).type, numba.float64, numba.float64[::1, :]
    bodies, state = (numba.from_dtype(record)[::1] for record in (BODY, STATE))
    segments = numba.types.NamedTuple((bodies, table, table, table, state), Segments)
    forces = numba.types.NamedTuple((vector,) * 3 + (number,) * 3 + (vector,), Forces)
    return Method(step, [Call(law, part, segments, numba.int64, vector, forces)])


@inline
def segments_of(scene: Scene) -> Segments:
    return Segments(scene.bodies, scene.segments, scene.pieces, scene.gravity, scene.state)


@inline
def choose_law(method: Method, scene: Segments, i: int, v: Pack, forces: Forces) -> None:
    run(method.law, scene, i, v, forces)
