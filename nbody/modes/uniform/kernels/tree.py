"""The broad phase: a balanced tree of bounding boxes, which needs no cell size.

A changed box is passed up to the root at once. The leaves are sorted afresh once each has changed
a couple of times, so both cost O(log N) a change.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nbody.arrays import Flags
from nbody.core.jit import helper, inline
from nbody.core.parts import Part
from nbody.core.simd import Pack, Table, component, dot, maximum, minimum, store, vector

# Rows of Tree.boxes.
_LOW = 0
_HIGH = 3
_SOLID = 6  # 1 if anything below has a size
_FAR = 1e150
_CHANGES_PER_LEAF = 2


class Tree(Part):
    boxes: Table  # node n has children 2n and 2n + 1; the second half are the leaves
    members: NDArray[np.int64]  # the body in each leaf
    leaf_of: NDArray[np.int64]  # the node of each body; 0 if it is not in the tree
    changes: NDArray[np.int64]  # one number: since the leaves were sorted

    def saved(self) -> tuple[Any, ...]:
        return self.boxes, self.members, self.leaf_of, self.changes


def new_tree(is_member: Flags, is_solid: Flags) -> Tree:
    members = np.flatnonzero(is_member)
    leaves = 1 << max(len(members) - 1, 0).bit_length()
    boxes = np.zeros((2 * leaves, 7)).T
    boxes[_LOW:_HIGH], boxes[_HIGH:_SOLID] = np.inf, -np.inf
    leaf_of = np.zeros(len(is_member), np.int64)
    leaf_of[members] = leaves + np.arange(len(members))
    boxes[_SOLID, leaf_of[members]] = is_solid[members]
    return Tree(boxes, members, leaf_of, np.zeros(1, np.int64))


@inline
def _leaves(tree: Tree) -> int:
    return int(tree.boxes.shape[1]) // 2


@inline
def _enclose_children(boxes: Table, node: int) -> None:
    left, right = 2 * node, 2 * node + 1
    store(boxes, _LOW, node, minimum(vector(boxes, _LOW, left), vector(boxes, _LOW, right)))
    store(boxes, _HIGH, node, maximum(vector(boxes, _HIGH, left), vector(boxes, _HIGH, right)))
    boxes[_SOLID, node] = max(boxes[_SOLID, left], boxes[_SOLID, right])


@inline
def place(tree: Tree, body: int, low: Pack, high: Pack) -> None:
    """Set a body's box. Follow with `refit` or `rebuild`."""
    if tree.leaf_of[body]:
        store(tree.boxes, _LOW, tree.leaf_of[body], low)
        store(tree.boxes, _HIGH, tree.leaf_of[body], high)


@inline
def refit(tree: Tree, body: int) -> None:
    node = tree.leaf_of[body] // 2
    tree.changes[0] += node > 0
    while node:
        _enclose_children(tree.boxes, node)
        node //= 2
    if tree.changes[0] > _CHANGES_PER_LEAF * len(tree.members):
        rebuild(tree)


@inline
def _center(boxes: Table, node: int) -> Pack:
    return maximum(vector(boxes, _LOW, node), -_FAR) + minimum(vector(boxes, _HIGH, node), _FAR)


@inline
def _swap(tree: Tree, a: int, b: int) -> None:
    for row in range(_SOLID + 1):
        tree.boxes[row, a], tree.boxes[row, b] = tree.boxes[row, b], tree.boxes[row, a]
    members, first = tree.members, _leaves(tree)
    members[a - first], members[b - first] = members[b - first], members[a - first]


@inline
def _split(tree: Tree, first: int, middle: int, last: int) -> None:
    """Put the leaves on either side of `middle` along their widest axis (Hoare's selection)."""
    low = high = _center(tree.boxes, middle)
    for node in range(first, last + 1):
        center = _center(tree.boxes, node)
        # The ground's middle is nowhere, and says nothing of how the others are spread.
        if dot(center, center) < _FAR:
            low, high = minimum(low, center), maximum(high, center)
    axis = 0
    for other in range(1, 3):
        if component(high - low, other) > component(high - low, axis):
            axis = other
    while first < last:
        pivot, left, right = component(_center(tree.boxes, middle), axis), first, last
        while left <= right:
            while component(_center(tree.boxes, left), axis) < pivot:
                left += 1
            while component(_center(tree.boxes, right), axis) > pivot:
                right -= 1
            if left <= right:
                _swap(tree, left, right)
                left, right = left + 1, right - 1
        first, last = (left if right < middle else first), (right if middle < left else last)


@helper
def rebuild(tree: Tree) -> None:
    leaves = width = _leaves(tree)
    stop = leaves + len(tree.members)
    while width > 2:
        for first in range(leaves, stop - width // 2, width):
            _split(tree, first, first + width // 2, min(first + width, stop) - 1)
        width //= 2
    for leaf in range(leaves, stop):
        tree.leaf_of[tree.members[leaf - leaves]] = leaf
    for node in range(leaves - 1, 0, -1):
        _enclose_children(tree.boxes, node)
    tree.changes[0] = 0


@inline
def next_overlap(tree: Tree, leaf: int, low: Pack, high: Pack, solid_only: bool) -> int:
    """The next leaf after `leaf` whose box meets this one. Start from 0, and stop at 0."""
    node, is_done = max(leaf, 1), leaf > 0
    while True:
        if is_done:
            while node & 1:
                node //= 2
            if node == 0:
                return 0
            node += 1
        apart = maximum(
            vector(tree.boxes, _LOW, node) - high, low - vector(tree.boxes, _HIGH, node)
        )
        is_done = dot(maximum(apart, 0.0), 1.0) > 0 or tree.boxes[_SOLID, node] < solid_only
        if not is_done:
            if node >= _leaves(tree):
                return node
            node *= 2


@inline
def member_in(tree: Tree, leaf: int) -> int:
    return int(tree.members[leaf - _leaves(tree)])
