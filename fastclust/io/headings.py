"""What a column's heading says about its part in the table."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

_ID_WORDS = {"id", "ids", "uuid", "guid", "identifier"}
_ROW_INDEXES = {"index", "idx", "level 0", "level 1", "rowid", "row names", "rownames"}
# These name a measurement as readily as an id, so they count only above whole numbers or text.
_MAYBE_IDS = {
    *("series", "sample", "record", "recording", "case", "instance", "instances", "item", "name"),
    *("subject", "patient", "participant", "customer", "user", "trial", "run", "sequence"),
    *("sensor", "device", "station", "entity", "row", "key", "no", "nr"),
}
_SERIES_WORDS = {"", "series", "sequence", "recording", "signal", "instance", "instances", "unique"}
_SERIAL_WORDS = {"no", "nr", "num", "number", "index", "idx", "key", "code"}
_LABEL_WORDS = {"label", "labels", "class", "classes", "target"}
_MAYBE_LABELS = {
    *("category", "species", "group", "cluster", "digit", "word", "outcome", "variety"),
    *("truth", "ground truth", "gt", "diagnosis", "klasse", "classe", "clase"),
}
_CODE = re.compile(r"(zip|post|postal) ?code|zip|(tele)?phone( number| no)?|sku|isbn")
_WORDS_ENDING_IN_ID = ("acid", "paid", "bid", "lipid", "solid", "fluid", "liquid", "grid", "humid")
# From coarse to fine, which is the order in which a long table is sorted by them.
TIME_WORDS = (
    *("year", "quarter", "month", "week", "date", "day", "datetime", "timestamp", "ds", "ts"),
    *("epoch", "hour", "minute", "time", "t", "second", "seconds", "ms", "period", "timepoint"),
    *("timepoints", "timestep", "step", "frame"),
)
_TIME_UNITS = {"s", "sec", "ms", "us", "ns", "min", "h", "utc", "stamp", "step", "point", "index"}
_EVENT_WORDS = {"born", "start", "end", "since", "until", "due", "when", "date", "dob"}
_STEP_NAME = re.compile(r"(\D*)\d[-\d.:/ T]*")


@lru_cache(maxsize=1 << 12)
def _words(heading: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def folded(heading: str) -> str:
    """A form under which two spellings of one heading are equal."""
    return unicodedata.normalize("NFC", heading).strip().casefold()


def names_row_index(heading: str) -> bool:
    if heading in ("", "#") or heading.casefold().startswith("unnamed: 0"):
        return True
    return " ".join(_words(heading)) in _ROW_INDEXES


def names_id(heading: str) -> bool:
    if not (words := _words(heading)):
        return False
    serial = len(words) == 2 and words[0] in _MAYBE_IDS and words[1] in _SERIAL_WORDS
    glued = len(words) == 1 and words[0].endswith("id") and words[0][:-2] in _MAYBE_IDS
    if not (serial or glued or words[0] in _ID_WORDS or words[-1] in _ID_WORDS):
        return False
    return not names_label(heading) and time_rank(heading) is None


def may_name_id(heading: str) -> bool:
    return " ".join(_words(heading)) in _MAYBE_IDS


def may_name_serial(heading: str) -> bool:
    """Such as ``custid`` or ``Invoice No``, which are ids if no value repeats."""
    last = (_words(heading) or ("",))[-1]
    glued = last.endswith("id") and not last.endswith(_WORDS_ENDING_IN_ID)
    return glued or last in {"no", "nr", "number", "key", "code", "serial"}


def names_code(heading: str) -> bool:
    """Such as ``zip``, whose digits are no amount."""
    return bool(_CODE.fullmatch(" ".join(_words(heading))))


def names_series(heading: str) -> bool:
    """Such as ``id`` or ``series_id``, as against the id of a shop or a person."""
    words = [word.removesuffix("id") for word in _words(heading) if word not in _SERIAL_WORDS]
    return "".join(words) in _SERIES_WORDS and (names_id(heading) or may_name_id(heading))


def names_label(heading: str) -> bool:
    words = _words(heading)
    if len(words) > 1 and words[-1] in {"id", "name", "val", "vals", "index"}:
        words = words[:-1]
    return bool(words) and words[-1] in _LABEL_WORDS


def may_name_label(heading: str) -> bool:
    return " ".join(_words(heading)).removeprefix("true ").removesuffix(" id") in _MAYBE_LABELS


def names_row(heading: str) -> bool:
    """Whether the column may name or label rows, so that its cells must keep their spelling."""
    tests = (names_row_index, names_id, may_name_id, names_label, may_name_label)
    return any(test(heading) for test in tests)


def time_rank(heading: str) -> int | None:
    """The place of a time column's heading in `TIME_WORDS`, or None for any other heading."""
    words = _words(heading)
    if len(words) == 2 and words[1] in {*_TIME_UNITS, "idx", "id", "time"}:
        words = words[:1]
    return TIME_WORDS.index(words[0]) if len(words) == 1 and words[0] in TIME_WORDS else None


def names_date(heading: str) -> bool:
    """Such as ``birth_date`` or ``created_at``, but not ``sales_to_date``."""
    words = _words(heading)
    if len(words) < 2 or words[-2] == "to":
        return False
    return words[0] == "date" or words[-1] in {"date", "timestamp", "datetime", "at"}


def may_name_date(heading: str) -> bool:
    """Such as ``joined`` or ``start``, above which 45,300 is a spreadsheet's day number."""
    return time_rank(heading) is not None or any(
        word.endswith("ed") or word in _EVENT_WORDS for word in _words(heading)
    )


def in_step_order(headings: list[str]) -> list[str]:
    """``t0, t1, ..., t10`` or ISO dates in that order, however the file sorted them."""
    if step_prefix(headings) is None:
        return headings
    if all(re.fullmatch(r"\D*\d{4}-\d\d(-\d\d)?", heading) for heading in headings):
        return sorted(headings)
    if all(re.fullmatch(r"[^\d-]*\d{1,7}", heading) for heading in headings):
        numbers = {heading: int(re.sub(r"\D", "", heading)) for heading in headings}
        if max(numbers.values()) - min(numbers.values()) == len(headings) - 1:
            return sorted(headings, key=numbers.__getitem__)
    return headings


def step_prefix(headings: Sequence[str]) -> str | None:
    """The ``t`` of ``t0, t1, ...``; empty for numbers or dates; None for unrelated headings."""
    matches = [_STEP_NAME.fullmatch(heading) for heading in headings]
    prefixes = {match[1].strip("_ -").casefold() if match else None for match in matches}
    return prefixes.pop() if len(prefixes) == 1 else None
