"""What a column's name says about its role. The patterns match a name as `words_of` gives it."""

import re
from collections.abc import Callable, Sequence
from math import inf

import numpy as np

CLASS_NAMES = {"class", "label", "target", "cluster"}
_THINGS = "sample|patient|subject|participant|respondent|specimen|record|row|serial|accession|station|site|plot|batch"
_NUMBERED = (
    "case|order|run|trial|well|item|animal|mouse|rat|tag|customer|cust|invoice|account|employee|student|person"
    "|household|catalog(ue)?|product|lab|phone|ticket|policy|registration|ring|roll"
)
_NUMBERING = "id|no|nr|num|number|code|key"
# These identify even where values repeat, as a patient's number does over several visits.
_IDENTIFIER = re.compile(rf"(.* )?ids?|id .*|({_THINGS}|replicate)( ?({_NUMBERING}))*")
# These can name a measurement too (an FID is also a gas detector), so the values must be unique.
_UNIQUE_IDENTIFIER = re.compile(
    r"(.* )?([cefgopsu]|hh|pm|pt|uu|geo|seq|tax|obj|object|gene|user|u?subj|resp)id( \d+)?|(.* )?id .*"
    rf"|(({_THINGS}|{_NUMBERED}) ?)?({_NUMBERING}|index|idx)|case|animal|mouse|person|customer"
    r"|(s[lr]?|tree) no|seqn|mrn|sku|barcode|entrez ?(gene)?|unnamed 0 \d|level \d"
)
_YEAR = r"\w*(year|jahr)|yr|yyyy|fy|yob|jaar|année|a(ñ|nn?)o|vintage|season"
_POSTAL = "zip|(zip|post|postal|pin) ?code|postal|plz|postleitzahl|zcta|fips"
# Numbers that are no amounts: the reason, the name, then the least and the greatest value.
_CODES = [
    ("year", rf"(?!.*\bper\b)(.* )?({_YEAR})( .*)?", 1500, 2200),
    ("date", r"(?!.*\bto date)(.* )?((birth)?date|datum|fecha|dob|timestamp|datetime|yyyymm(dd)?)( .*)?", 1e4, inf),
    ("date", r"year ?month|period", 1900_01, 2100_12),
    ("date", r"(unix ?)?time|epoch", 6e8, 3e9),  # seconds since 1970
    ("postal code", rf"(.* )?({_POSTAL})( code\b.*| 5)?", 1, inf),
]
_ANY_CODE = re.compile("|".join(f"(?:{name})" for _, name, _, _ in _CODES))
# The parts of a date, each with its greatest value. Mo and Dy are elements too, and mm is a unit.
_DATE_PARTS = {
    **dict.fromkeys(["month", "mo", "mm"], 12),
    **dict.fromkeys(["day", "dy", "da", "dd"], 31),
    **dict.fromkeys(["hour", "hr", "hh"], 2400),
    "minute": 60,
    "yy": 2200,
    "doy": 366,
}
_CHROMOSOME = {"chr", "chrom", "chromosome", "seqnames"}
# Names that are no features beside certain others: the reason, those others (one of each set), and the names.
_IN_COMPANY = [
    ("date", [{"year", "yr"}], {"month", "doy"}),
    ("date", [{"month"}], {"day", "hour", "minute"}),
    ("date", [{"mo"}, {"dy", "da"}], {"mo", "dy", "da", "hr"}),
    ("date", [{"mm"}, {"dd", "yyyy"}], {"yy", "mm", "dd", "hh"}),
    # A gene's place, as featureCounts gives it.
    ("annotation", [_CHROMOSOME, {"start", "pos"}], {*_CHROMOSOME, "start", "end", "pos", "strand", "length", "width"}),
    ("annotation", [_CHROMOSOME], {"chrom start", "chrom end"}),
    # How a survey was taken, as Qualtrics gives it.
    (
        "annotation",
        [{"start date"}, {"response id"}],
        {"status", "progress", "duration in seconds", "finished", "location latitude", "location longitude"},
    ),
]
_BEARING = re.compile(r"dir|deg|azimuth|bearing|heading")


def words_of(name: str) -> str:
    """`PassengerId` and `passenger_id` both give `passenger id`. The sign # reads as "number", and / as "per"."""
    if name == "NO":
        return "nitric oxide"
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " number ").replace("/", " per ").lower()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", name))


def reasons_in_company(names: Sequence[str], numbers_at: Callable[[int], np.ndarray]) -> dict[str, str]:
    """For a table with these names, the names that describe a row instead of measuring it, and why."""

    def fits(position: int) -> bool:
        values = numbers_at(position)
        return not ((values % 1 > 0) | (values > _DATE_PARTS[names[position]])).any()

    present = {name for position, name in enumerate(names) if name not in _DATE_PARTS or fits(position)}
    found = ((why, named) for why, company, named in _IN_COMPANY if all(present & one for one in company))
    return {name: why for why, named in found for name in named & present}


def reason_for_codes(name: str, values: np.ndarray) -> str | None:
    """Why these numbers are a date or a code, if their name says so and they fit it."""
    if not _ANY_CODE.fullmatch(name):
        return None
    # Zero, a negative number or 9999 may stand for "never" or "unknown".
    known = values[(values > 0) & (values != 9999)]
    for why, named, least, most in _CODES:
        fits = len(known) and re.fullmatch(named, name) and least <= known.min() and known.max() <= most
        # A date may have the time as its fraction, but "rain last year" with fractions is an amount.
        if fits and (why == "date" or name == "year" or not (known % 1).any()):
            return why
    return None


def identifies(name: str) -> bool:
    return _IDENTIFIER.fullmatch(name) is not None


def identifies_if_unique(name: str) -> bool:
    return name != "site index" and _UNIQUE_IDENTIFIER.fullmatch(name) is not None  # foresters measure that one


def is_bearing(name: str) -> bool:
    """Whether the name is that of a compass direction, which is written 045 without being a code."""
    return _BEARING.search(name) is not None
