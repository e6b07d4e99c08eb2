"""A cluster that can plot itself."""

from typing import TYPE_CHECKING

from nbody.analysis.cluster.cluster import ClusterData

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Cluster(ClusterData):
    """Some or all of a run's bodies, as a star cluster.

    Each quantity is worked out when it is first used, from one frame at a time. Hard binaries
    count as their barycentres in all but the Lagrangian radii.
    """

    def plot(self, ax: "Axes | None" = None, *, kind: str = "lagrangian_radii") -> "Axes":
        """Draw it as `nbody plot` does, and return the axes."""
        from nbody import plotting

        return plotting.plot_cluster(self._run, self, ax, kind)
