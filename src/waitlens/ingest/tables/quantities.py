"""Columns of numbers, durations and memory sizes, however they are spelled."""

import re

import polars as pl

from waitlens.model.units import DAY, HOUR, MINUTE, clock_seconds

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": MINUTE, "h": HOUR, "d": DAY}
MEGABYTES = {"bytes": 2**-20, "kb": 2**-10, "mb": 1, "gb": 2**10, "tb": 2**20}
SHARES = {"whole": 1, "milli": 1e-3, "percent": 1e-2}

NO_VALUE = (
    r"(?i)^(-+|—|–|/|#?n/?a|nan|nat|null|\(null\)|none|nil|unknown|unlimited|\\N|<na>|<none>"
    r"|无|未知|未开始|未结束|不限|无限制)$"
)

_UNIT_WORDS = {
    "ns": "ns",
    "us": "us μs micros",
    "ms": "ms millis 毫秒",
    "s": "s sec secs second seconds 秒",
    "min": "min mins minute minutes 分 分钟",
    "h": "h hr hrs hour hours 时 小时",
    "d": "d day days 天",
    "bytes": "b bytes",
    "kb": "k kb kib ki",
    "mb": "mb mib mi",
    "gb": "g gb gib gi",
    "tb": "t tb tib ti",
    "milli": "milli",
    "whole": "核 卡 张 个 台 gpu gpus core cores",
}
UNIT_OF = {word: unit for unit, words in _UNIT_WORDS.items() for word in words.split()}

_AMOUNT = re.compile(r"(\d+(?:[.,]\d+)?)\s*([^\W\d]+)[\s,]*")
_DAYS_AND_CLOCK = re.compile(r"(?:(\d+)(?:-|:|\s*(?:days?|d|天),?\s*))??(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?")
_SPREADSHEET_CLOCK = re.compile(r"(?:1899-12-3[01]|1900-01-(\d\d)) ")
MAYBE_GROUPED = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
_GROUPED = r"^-?[1-9]\d{{0,2}}(\{0}\d{{3}})+$"


def decimal_mark(texts: pl.Series) -> str | None:
    """What the cells show their decimal mark to be; None if every mark could also group thousands."""
    marked = texts.filter(texts.str.contains(r"^-?\d[\d\s']*[.,][\d.,]*([eE][+-]?\d+)?$"))
    votes = {}
    for mark, other in (".,", ",."):
        is_last = marked.str.contains(rf"^[^{mark}]*\{mark}\d*([eE].*)?$")
        decimal = is_last & ~marked.str.contains(_GROUPED.format(mark))
        votes[mark] = (decimal | marked.str.contains(rf"^-?\d{{1,3}}(\{other}\d{{3}}){{2,}}$")).sum()
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def numbers(texts: pl.Series, mark: str) -> pl.Series:
    values = texts.cast(pl.Float64, strict=False)
    if mark == "," or (values.is_null() & ~texts.str.contains(":", literal=True)).any():
        grouping = "," if mark == "." else r"\."
        plain = texts.str.replace_all(rf"[{grouping}\s'’](\d{{3}})", "$1").str.replace(",", ".", literal=True)
        values = plain.str.replace("−", "-").cast(pl.Float64, strict=False)
    return values.set(~values.is_finite().fill_null(False), None)


def with_units(text: str, sizes: dict[str, float]) -> float | None:
    """The amount that 1h 30m, 2小时, 64Gi or 500m stands for, in the unit of `sizes`."""
    text = text.lower()
    if _AMOUNT.sub("", text):
        return _clock_seconds(text) if sizes is SECONDS else None
    bare_m = next(unit for unit in ("min", "mb", "milli") if unit in sizes)
    parts = [
        (amount, bare_m if word == "m" else UNIT_OF.get(word, "")) for amount, word in _AMOUNT.findall(text)
    ]
    if any(unit not in sizes for _, unit in parts):
        return None
    return sum(float(amount.replace(",", ".")) * sizes[unit] for amount, unit in parts)


def _clock_seconds(text: str) -> float | None:
    """Of 26:00:00, 1-02:00:00 or 1 day, 2:00:00. Two parts are hours and minutes."""
    if dated := _SPREADSHEET_CLOCK.match(text):  # a workbook's cell that is formatted as a duration
        text = f"{dated[1] or 0}-{text[dated.end() :]}"
    if not (found := _DAYS_AND_CLOCK.fullmatch(text)):
        return None
    return clock_seconds(found.groups(""))
