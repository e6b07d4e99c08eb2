"""Keys that say the same thing in different ways, so that only one of each set may be given."""

SIZES = ("a", "q", "period")
PERIS = ("peri", "peri_longitude")
PHASES = ("true_anomaly", "mean_anomaly", "mean_longitude", "pericenter_time")

_BY_SECTION: dict[str, list[tuple[str, ...]]] = {
    "output": [("every", "frames")],
    "integrator": [("dt", "eta")],
    "orbit": [SIZES, PERIS, PHASES],
}


def rivals_of(section: str, key: str) -> list[str]:
    sets = (keys for keys in _BY_SECTION.get(section, ()) if key in keys)
    return [other for keys in sets for other in keys if other != key]
