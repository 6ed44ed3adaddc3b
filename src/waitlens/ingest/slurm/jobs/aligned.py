"""The tables that squeue and sprio print: columns padded with spaces, under a heading each."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

from waitlens.ingest.facts import Facts
from waitlens.ingest.manifest import stamp_of
from waitlens.ingest.source import Source

_MOST_PREAMBLE = 10
_WORD = re.compile(r"(?<!\S)\(.*\)(?=\s*$)|\S+")  # a reason in brackets may hold spaces
_NAMES = ("NAME", "USER", "PARTITION", "ACCOUNT", "QOS")


def find_header(source: Source, is_header: Callable[[set[str]], bool]) -> str | None:
    lines = source.head.split("\n", _MOST_PREAMBLE)[:_MOST_PREAMBLE]
    return next((line for line in lines if is_header(set(re.split(r"[\s|]+", line)))), None)


def taken_at(source: Source) -> int | None:
    """These tables hold no time of their own, but for the line that `squeue -l` puts first."""
    for line in source.head.split("\n", _MOST_PREAMBLE)[:_MOST_PREAMBLE]:
        try:
            written = datetime.strptime(line.strip(), "%a %b %d %H:%M:%S %Y")
        except ValueError:
            continue
        return int(written.replace(tzinfo=source.options.zone).timestamp())
    stamp = stamp_of(source.path)
    return stamp.taken_at if stamp else source.options.as_of


def rows(source: Source, header: str, facts: Facts) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's cells by heading. An empty cell is absent, as is a name that may have been cut."""
    spans: dict[str, tuple[int, int]] = {}
    for heading in re.finditer(r"\S+", header):
        spans[f"{heading[0]} again" if heading[0] in spans else heading[0]] = heading.span()
    headings, widths = list(spans), _widths(header)
    for number, line in source.lines():
        if not re.search(r"(?<!\S)[0-9]+(?:[_+]\S+)?(?!\S)", line) or re.match(
            r"\w{3} \w{3} +\d+ \d\d:", line
        ):
            facts.skipped += 1
            continue
        words = list(_WORD.finditer(line))
        cells = _by_position(words, spans) if len(words) < len(headings) else _in_order(words, headings)
        if not re.match("[0-9]", cells.get("JOBID", "")) or len(words) * 2 < len(headings):
            facts.reject(number, "the row does not match the headings; it may have been cut short")
            continue
        whole = (name for name, text in cells.items() if name not in _NAMES or len(text) != widths[name])
        yield number, {name: cells[name] for name in whole}


def _widths(header: str) -> dict[str, int]:
    padded = re.findall(r" *\S+" if header.startswith(" ") else r"\S+ *", header)
    return {heading.strip(): len(heading) - 1 for heading in padded}


def _in_order(words: list[re.Match[str]], headings: list[str]) -> dict[str, str]:
    texts, spare = [word[0] for word in words], len(words) - len(headings)
    free = next((headings.index(name) for name in ("NAME", "REASON") if name in headings), len(headings) - 1)
    texts[free : free + spare + 1] = [" ".join(texts[free : free + spare + 1])]
    return dict(zip(headings, texts, strict=True))


def _by_position(words: list[re.Match[str]], spans: dict[str, tuple[int, int]]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for word in words:
        gaps = {name: max(start - word.end(), word.start() - end) for name, (start, end) in spans.items()}
        nearest = min(gaps, key=gaps.__getitem__)
        cells[nearest] = f"{cells.get(nearest, '')} {word[0]}".lstrip()
    return cells
