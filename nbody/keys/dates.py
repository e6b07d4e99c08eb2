"""Calendar dates, as days of TDB since J2000."""

import datetime as dt
import re
from decimal import Decimal
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import PlainValidator, ValidationInfo

from nbody.keys.section import Measured
from nbody.keys.shapes import DATE, NUMBER, Shape, either
from nbody.keys.text import parse_number, quote
from nbody.keys.units import TIME
from nbody.keys.values import checked_number

J2000_JD = 2_451_545
_J2000 = dt.datetime(2000, 1, 1, 12)
_DAY = dt.timedelta(days=1)
_RANGE = (dt.datetime.min - _J2000) / _DAY, (dt.datetime(9999, 12, 31) - _J2000) / _DAY
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_JULIAN = re.compile(r"(m?jd) *(\d+\.?\d*)")
_CALENDAR = re.compile(
    r"(?:a\.d\. )?(\d{4})[-/](\d\d?|[a-z]{3})[-/](\d\d?)"
    r"(?:(\.\d+)|[t ] *(\d\d?):(\d\d)(?::(\d\d(?:\.\d*)?))?)?"
)
_LOOKS_LIKE_ONE = re.compile(
    r"(?i)\s*(m?jd|j2000|a\.d\.|\d+[-/.]\w+[-/.]\d+|\d+-\d+$|\d+ \w+,? \d{4}\b)"
)
_ZONE = re.compile(r"(?:\dz|utc?|gmt|:\d\d[.\d]* ?[+-]\d\d:?\d*)$")
_FORMS = "write 2026-01-31, 2026-01-31T18:30, JD 2461071.5 or J2000"
_NO_ZONE = "has a time zone, but dates are TDB, which is 69 s ahead of UTC since 2017; leave it out"


class Dates(NamedTuple):
    """One or several, where a time may be given instead."""

    days: Any


def is_date(value: Any) -> bool:
    """Whether it is meant as one, even if it has faults."""
    if isinstance(value, str):
        return bool(_LOOKS_LIKE_ONE.match(value)) and parse_number(value) is None
    return isinstance(value, dt.date | np.datetime64) or hasattr(value, "jd1")


def checked_date(value: Any) -> float:
    if hasattr(value, "jd1") and value.isscalar:  # astropy's Time knows its own scale
        days = float(value.tdb.jd1 - J2000_JD + value.tdb.jd2)
    elif getattr(value, "tzinfo", None) is not None:
        raise ValueError(_NO_ZONE)
    else:
        days = _days(str(value))
    if not _RANGE[0] <= days <= _RANGE[1]:
        raise ValueError(f"{quote(str(value))} is not in the years 1 to 9999")
    return days


def _days(given: str) -> float:
    text = given.strip().lower().removesuffix("tdb").strip()
    if text in ("j2000", "j2000.0"):
        return 0.0
    if julian := _JULIAN.fullmatch(text):
        start = Decimal("2400000.5") if julian[1] == "mjd" else 0
        return float(Decimal(julian[2]) + start - J2000_JD)
    if not (parts := _CALENDAR.fullmatch(text)):
        cause = _NO_ZONE if _ZONE.search(text) else f"is not a date; {_FORMS}"
        raise ValueError(f"{quote(given)} {cause}")
    year, month, day, fraction, hour, minute, second = parts.groups("0")
    try:
        number = _MONTHS.index(month) + 1 if month in _MONTHS else int(month)
        whole = dt.datetime(int(year), number, int(day), int(hour), int(minute), int(float(second)))
    except ValueError:
        raise ValueError(f"{quote(given)} is not in the calendar; {_FORMS}") from None
    return (whole - _J2000) / _DAY + float(fraction) + float(second) % 1 / 86_400


def date_text(days: float) -> str:
    """As a scenario would give it, to a tenth of a millisecond."""
    if not _RANGE[0] <= days <= _RANGE[1]:
        return f"JD {days + J2000_JD:.6f}"
    moment = _J2000 + dt.timedelta(seconds=round(days * 86_400, 4))
    text = moment.isoformat(timespec="microseconds").rstrip("0").rstrip(".")
    return text.removesuffix(":00").removesuffix("T00:00")


def _time_or_date(value: Any, info: ValidationInfo) -> float | Dates:
    if is_date(value):
        return Dates(checked_date(value))
    return checked_number(info.context.units.bare(value, TIME))  # type: ignore[union-attr]


Date = Annotated[float, PlainValidator(checked_date), Shape(DATE)]
# A date stays as Dates until the bodies have said on which date the scenario starts.
TimeOrDate = Annotated[
    float, PlainValidator(_time_or_date), Measured(TIME), Shape(either(NUMBER, DATE))
]
