"""Tables that were written apart name the same things differently. The jobs' own words decide."""

from collections.abc import Iterator

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.tables.events.format import Happening
from waitlens.ingest.tables.shapes import same_model
from waitlens.ingest.tables.site.quotas import SUBJECTS
from waitlens.model.wording import listing

InUse = dict[str, set[str]]


def reconciled(
    events: list[Happening], submitted: list[Happening], archive: Archive, facts: Facts
) -> Iterator[Happening]:
    """The site's events, beside the jobs of tables and those that events submitted."""
    quotas = [event for event in events if "whose" in event]
    said = {name for event in events for name in event}
    fields = [*(SUBJECTS if quotas or "group" in said else ()), *said & {"gpu_model"}]
    listed = archive.records(fields) if fields else pl.DataFrame()
    in_use = {
        name: {*listed[name].drop_nulls().unique(), *(job[name] for job in submitted if name in job)}
        for name in fields
    }
    asked = {model for models in in_use.get("gpu_model", ()) for model in models.split("|")}
    meant = {
        (source, name): _field_of(
            name, {q["whose"].get(name) for q in quotas if q["source_id"] == source}, in_use
        )
        for source, name in {(quota["source_id"], name) for quota in quotas for name in quota["whose"]}
    }
    groups = {event["group"] for event in events if "group" in event}
    are_queues = 2 * len(groups & in_use.get("queue", set())) > len(groups)
    strangers, renamed = set(), {}
    for event in events:
        if (model := event.get("gpu_model")) and "|" not in model:
            alike = sorted(other for other in asked if same_model(model, other))
            if {other.lower() for other in alike} - {model.lower()} and (
                event["event"] == "node" or len(alike) == 1
            ):
                event["gpu_model"] = renamed[model] = "|".join(alike)
        if are_queues and "group" in event:
            event["queues"] = [event["group"]]
        whose = {meant[event["source_id"], name]: value for name, value in event.get("whose", {}).items()}
        if None in whose:
            strangers.add(event["rule"])
            continue
        if whose:
            event |= {
                SUBJECTS[name]: value if name == "project" else [value]
                for name, value in whose.items()
                if name
            }
            event["kind"] = next(iter(whose))
            facts.provides.update(["limits", "limit_history"] if "time" in event else ["limits"])
        yield event
    if renamed:
        pairs = [f"{model} as {theirs}" for model, theirs in sorted(renamed.items())]
        facts.remarks.append(f"GPU models are spelled as the jobs spell them: {listing(pairs)}.")
    if strangers:
        facts.remarks.append(
            f"No job has {listing(sorted(strangers))} as its tenant, queue, project or owner, so these quotas are not "
            "used. Load the jobs, or name their column under [jobs] in --map FILE."
        )


def _field_of(titled: str, names: set[str | None], in_use: InUse) -> str | None:
    """The field of jobs that has most of these names, and at a tie the one that the column's title suggests."""
    best = max(SUBJECTS, key=lambda field: (len(names & in_use[field]), field == titled))
    return best if names & in_use[best] else None
