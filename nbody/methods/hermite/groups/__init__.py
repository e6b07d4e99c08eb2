"""Tight binaries and small groups, which take block steps as one body at their centre of mass.

A group's first member is its *leader*, whose column holds the centre and the whole mass. The other
columns are massless, far away, and step when the leader does, so the step scheme never knows.

Bodies whose tide matters are the group's *perturbers*. It feels each as a point, and each feels its
true members. For all other bodies the tide is left out on both sides, which conserves energy too.
"""
