"""How a scenario prefers to be drawn."""

from nbody.scenario.section import Section


class View(Section):
    pass
