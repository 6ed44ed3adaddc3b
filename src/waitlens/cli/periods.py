"""The periods, tenants and queues that reports are about, as they are typed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from waitlens.cli.bounds import bounds
from waitlens.findings.scope import Scope, whole_store
from waitlens.model.errors import UsageError
from waitlens.model.period import Period, quarter
from waitlens.pipeline.opening import open_store
from waitlens.pipeline.settings_file import load_settings
from waitlens.store.job_list import check_names
from waitlens.store.redacted import redacted, redacted_settings


def between(
    scope: Scope, began: str | None, ended: str | None, flags: tuple[str, str] = ("--from", "--to")
) -> Period:
    """A bound that is left out is that of the store."""
    first, last = bounds(scope.store.zone, began, ended, flags)
    known = scope.known
    return Period(known.began if first is None else first, known.ended if last is None else last)


def typed_period(scope: Scope, text: str) -> Period:
    """ "A..B", or a quarter."""
    began, dots, ended = text.partition("..")
    if dots:
        return between(scope, began.strip(), ended.strip(), ("The beginning", "The end"))
    if "q" in text.lower():
        return quarter(text, scope.store.zone)
    raise UsageError(f"{text!r} is not a period. Write it like 2026-10-01..2026-10-15, or 2026Q4.")


def chosen(whole: Scope, period: Period, tenant: str | None, queue: str | None) -> Scope:
    check_names(
        whole.store, {key: name for key, name in (("tenant", tenant), ("queue", queue)) if name is not None}
    )
    return replace(whole.during(period), tenant=tenant, queue=queue)


@contextmanager
def opened(db: Path, cluster: str | None, settings_file: Path | None, redact: bool) -> Iterator[Scope]:
    """All of a cluster's jobs."""
    settings, store = load_settings(settings_file), open_store(db, cluster)
    with store.db:
        if redact:
            store = redacted(store)
            settings = redacted_settings(store, settings)
        yield whole_store(store, settings)
