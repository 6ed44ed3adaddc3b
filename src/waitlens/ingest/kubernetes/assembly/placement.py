"""Affinity, spread and host ports as rules of placement. Each selector becomes a mark of the jobs that it matches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.assembly.jobs import Job
from waitlens.ingest.kubernetes.objects import EVERY_NAMESPACE, Shape, Term
from waitlens.model.placement import NODE_LEVEL, Rule

HOSTNAME = "kubernetes.io/hostname"


class _Selector(NamedTuple):
    namespaces: tuple[str, ...]
    clauses: tuple[str, ...]

    @property
    def mark(self) -> str:
        return f"{','.join(self.namespaces)}/{','.join(self.clauses)}"


class Placement:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._shunned: dict[_Selector, set[str]] = defaultdict(
            set
        )  # the levels at which some pod keeps them away
        selectors = set()
        for job in jobs:
            for term in {term for shape in _shapes(job) for term in shape.terms if term.kind != "together"}:
                selectors.add(selector := _selector(job, term))
                if term.kind == "apart":
                    self._shunned[selector].add(_level(term))
        index = _by_rarest_label(selectors)
        self._matching = {
            job.uid: found for job in (jobs if index else ()) if (found := _matching(job, index))
        }
        self._jobs = Counter(selector for found in self._matching.values() for selector in found)

    def of(self, job: Job, workers: Iterable[Shape], members: int) -> tuple[list[Rule], list[str]]:
        """The rules that all its workers have, and its marks."""
        matching, shapes = self._matching.get(job.uid, set()), _shapes(job)
        rules, marks = set(), {selector.mark for selector in matching}
        terms = set.intersection(*(set(shape.terms) for shape in workers))
        # Only the Workload has the rule of topology-aware scheduling.
        roles = [role for role in job.roles if role.shape.has_devices] or job.roles
        terms |= {
            term for role in roles for term in role.shape.terms if term.kind == "together" and len(roles) == 1
        }
        for term in terms:
            selector = _selector(job, term)
            if term.kind == "together":
                rules.add(Rule("together", term.name, _level(term)))
            elif members > 1 or selector not in matching or self._jobs[selector] > 1:
                rules.add(Rule(cast(Any, term.kind), term.name, _level(term), selector.mark, term.most))
        # Anti-affinity also keeps away the pods that it selects.
        shuns = {
            (_selector(job, term), _level(term))
            for one in shapes
            for term in one.terms
            if term.kind == "apart"
        }
        marks |= {f"shuns {selector.mark} at {level}" for selector, level in shuns}
        for selector in matching & self._shunned.keys():
            rules |= {
                Rule("apart", "podAntiAffinity of other pods", level, f"shuns {selector.mark} at {level}")
                for level in self._shunned[selector]
                if (selector, level) not in shuns
            }
        marks |= {f"hostPort {port}" for shape in shapes for port in shape.ports}
        for port in set.intersection(*(set(shape.ports) for shape in workers)):
            rules.add(Rule("apart", f"hostPort {port}", mark=f"hostPort {port}"))
        return sorted(rules, key=repr), sorted(marks)


def _shapes(job: Job) -> set[Shape]:
    return {one.shape for one in job.pods} or {role.shape for role in job.roles}


def _selector(job: Job, term: Term) -> _Selector:
    return _Selector(term.namespaces or (job.namespace,), term.selector)


def _level(term: Term) -> str:
    return NODE_LEVEL if term.level == HOSTNAME else term.level


def _by_rarest_label(selectors: set[_Selector]) -> dict[str, list[_Selector]]:
    """So that a job is only tried against the selectors that ask for one of its labels. Under "" are the rest."""
    uses = Counter(clause for selector in selectors for clause in selector.clauses)
    index = defaultdict(list)
    for selector in selectors:
        asked = (clause for clause in selector.clauses if "=" in clause and not clause.startswith("!"))
        for label in min(asked, key=uses.__getitem__, default="").split("|"):
            index[label].append(selector)
    return index


def _matching(job: Job, index: dict[str, list[_Selector]]) -> set[_Selector]:
    found: set[_Selector] = set()
    for labels in _labels(job):
        found.update(
            selector
            for label in ("", *clauses.of_labels(labels))
            for selector in index.get(label, ())
            if selector not in found
            and (job.namespace in selector.namespaces or EVERY_NAMESPACE in selector.namespaces)
            and clauses.meets(selector.clauses, labels)
        )
    return found


def _labels(job: Job) -> Iterator[dict[str, str]]:
    yield from (pod.labels for pod in job.pods)
    if all(pod.recalled for pod in job.pods):  # the Job controller adds these to its template's
        named = (
            dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), job.name) if job.kind == "Job" else {}
        )
        yield from (named | (role.labels or {}) for role in job.roles)
