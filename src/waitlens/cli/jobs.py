"""waitlens jobs"""

from collections.abc import Collection
from enum import StrEnum
from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, From, Json, Queue, Redact, Tenant, To
from waitlens.model.causes import CAUSES
from waitlens.model.errors import UsageError
from waitlens.model.vocabulary import STATES


class Order(StrEnum):
    wait = "wait"
    newest = "newest"


def command(
    pending: Annotated[bool, typer.Option("--pending", help="Short for --state pending.")] = False,
    state: Annotated[
        str | None, typer.Option("--state", metavar="STATE", help=f"{', '.join(STATES)}.")
    ] = None,
    tenant: Tenant = None,
    owner: Annotated[str | None, typer.Option(metavar="NAME", help="Of this person.")] = None,
    queue: Queue = None,
    cause: Annotated[str | None, typer.Option("--cause", metavar="CAUSE", help="With this verdict.")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="With this in their name.")] = None,
    began: From = None,
    ended: To = None,
    sort: Annotated[
        Order, typer.Option(metavar="wait|newest", help="The longest wait first, or the newest job.")
    ] = Order.wait,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="How many to list.")] = 20,
    redact: Redact = False,
    as_json: Json = False,
    cluster: Cluster = None,
    db: Db = DEFAULT_DB,
) -> None:
    """List jobs, the longest wait first.

    Example: waitlens jobs --pending --tenant nlp
    """
    from waitlens.cli.bounds import bounds
    from waitlens.explain.documents import plain
    from waitlens.explain.job_list import cells
    from waitlens.pipeline.opening import open_store
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.jobs import report
    from waitlens.report.terminal import console, print_json
    from waitlens.store.job_list import Wanted, describe_jobs, find_jobs
    from waitlens.store.redacted import redacted

    if pending and state:
        raise UsageError("Give --pending or --state, not both.")
    state = "pending" if pending else _one_of(STATES, state, "--state")
    cause = _one_of(CAUSES, cause, "--cause")
    store = open_store(db, cluster)
    with store.db:
        wanted = Wanted(state, tenant, owner, queue, cause, name, *bounds(store.zone, began, ended))
        numbers, matching = find_jobs(store, wanted, sort.value, limit)
        jobs = describe_jobs(redacted(store) if redact else store, numbers)
    if as_json:
        print_json({"schema_version": 1, "cluster": store.cluster, "matching": matching, "jobs": plain(jobs)})
    else:
        print_report(report([*map(cells, jobs)], matching, store.cluster, console().width))


def _one_of(words: Collection[str], typed: str | None, flag: str) -> str | None:
    if typed is not None and typed.lower() not in words:
        raise UsageError(f"{flag} {typed} is not one of {', '.join(words)}.")
    return typed and typed.lower()
