"""`accuracy`: chooses an integrator, checks its run, and chooses a finer one if that missed.

Work is counted and never timed, so the choice is the same on any machine and however busy it is.
"""
