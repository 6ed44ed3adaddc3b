"""The lines that prove a delay, and the limits of what the sources can tell."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from waitlens.diagnosis.delay import Delay, seconds_by
from waitlens.diagnosis.job import Life
from waitlens.model.records import Outage, Reservation
from waitlens.model.stretch import Blocker, RuleHit, Stretch
from waitlens.timeline.site import Site
from waitlens.timeline.suspects import SETTLED_BY, missing_sources


class Proof(NamedTuple):
    """A line of a source, and what was read from it."""

    source: str
    line: int | None
    fact: Stretch | RuleHit | Reservation | Outage | Blocker


class Caveats(NamedTuple):
    assumptions: list[str]  # keys of vocabulary.ASSUMPTIONS
    missing_sources: list[str]  # keys of vocabulary.COVERAGE


def proofs(delay: Delay) -> list[Proof]:
    """The most telling first. A job's own row proves only what it records, never what is derived."""
    paths, focus = delay.life.site.source_paths, delay.focus
    found = [(focus.source, focus.line, focus)] if focus.evidence == "recorded" else []
    rules: Sequence[Reservation | Outage | None] = []
    if delay.cause in ("reservation", "node_unavailable"):
        rules = [delay.reservation] if delay.cause == "reservation" else delay.outages[:1]
    facts: list[tuple[str | None, int | None, Stretch | RuleHit | Reservation | Outage | Blocker]] = [
        *found,
        *((hit.source, hit.line, hit) for hit in [delay.rule_hit] if hit),
        *((paths.get(one.source_id), one.line, one) for one in rules if one),
        *((job.source, job.line, job) for job in delay.blockers_then.heaviest[:1]),
    ]
    return [Proof(source, line, fact) for source, line, fact in facts if source]


def first_delay(life: Life, delay: Delay | None, min_seconds: int) -> Delay | None:
    """Of the first stretch of a known cause that amounts to something."""
    totals = seconds_by(life.stretches, "cause")
    for stretch in life.stretches:
        if stretch.cause and stretch.cause != "unknown" and totals[stretch.cause] >= min_seconds:
            return delay if delay and delay.focus is stretch else Delay(life, stretch.cause, [stretch])
    return None


def proven(delay: Delay) -> Stretch:
    """Its focus, with the line that proves it."""
    proof = next(iter(proofs(delay)), None)
    return replace(delay.focus, source=proof.source if proof else None, line=proof.line if proof else None)


def short_names(site: Site) -> dict[str, str]:
    """For each source's path, the shortest ending that no other source has."""
    paths = {path: PurePath(path).parts for path in site.source_paths.values()}
    names, length = dict[str, str](), 1
    while paths:
        endings = Counter(parts[-length:] for parts in paths.values())
        for path, parts in list(paths.items()):
            if endings[parts[-length:]] == 1 or length >= len(parts):
                names[path] = str(PurePath(*paths.pop(path)[-length:]))
        length += 1
    return names


def caveats(life: Life, delay: Delay | None) -> Caveats:
    """What the answer assumes, and which sources would tell more."""
    assumes = _assumes(delay) if delay else []
    missing = [SETTLED_BY[assumption] for assumption in assumes if assumption in SETTLED_BY]
    if delay and "last_reason_held" in assumes and "limits" not in life.site.covered(delay.instant):
        missing.insert(0, "limits")
    if delay is None:
        missing += life.unseen_segments
    elif delay.cause == "unknown":
        missing += missing_sources(life.site, delay.focus)
    return Caveats(assumes, list(dict.fromkeys(missing)))


def _assumes(delay: Delay) -> list[str]:
    """A recorded cause does not rest on the picture of the nodes, but the figures beside it do."""
    shows_nodes = delay.moment is not None and delay.moment.nodes_by_verdict
    is_inferred = shows_nodes and "nodes" not in delay.life.site.covered(delay.instant)
    unsaid = is_inferred and "nodes" not in map(SETTLED_BY.get, delay.assumes)
    return [*delay.assumes, "nodes_inferred"] if unsaid else delay.assumes
