"""The uniform mode: motion in closed form from one event to the next.

Each body moves on a segment that holds until its next event. Frames only evaluate the segments,
so they cannot change the result. docs/architecture.md has the outline.
"""
