"""Barnes and Hut's (1986) tree, with quadrupoles, and one walk for each group (Barnes 1990).

`morton` sorts the bodies into cells, `moments` sums up each cell, and `walk` lists what a group
feels for the SIMD loops of `terms`. It is all a function of the positions alone: nothing is kept
from one step to the next, and one thread does all of a group.
"""
