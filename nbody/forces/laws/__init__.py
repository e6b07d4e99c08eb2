"""Forces other than point-mass gravity. A new one is a file with a `Law`, added to LAWS."""

from nbody.forces.laws import drag, galaxy, migration, oblateness, push, radiation, relativity
from nbody.forces.laws.law import Law

# By the `kind` of the scenario's force, whose `parameters` are the law's `p`.
LAWS: dict[str, Law] = {
    "relativity": relativity.LAW,
    "j2": oblateness.LAW,
    "radiation": radiation.LAW,
    "drag": drag.LAW,
    "migration": migration.LAW,
    "field": push.FIELD,
    "thrust": push.THRUST,
    "point_mass": galaxy.MIYAMOTO_NAGAI,
    "plummer": galaxy.MIYAMOTO_NAGAI,
    "miyamoto_nagai": galaxy.MIYAMOTO_NAGAI,
    "nfw": galaxy.NFW,
    "logarithmic": galaxy.LOGARITHMIC,
}
