"""waitlens diagnose"""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Html, Json, Redact, SettingsFile

Job = Annotated[
    str, typer.Argument(metavar="JOB", help="An id such as 5254_4 or namespace/name, or a job key.")
]
Against = Annotated[
    str | None, typer.Option("--against", metavar="JOB", help="Compare with this job, not a normal one.")
]
WhatIf = Annotated[bool, typer.Option("--what-if", help="Replay its wait with one change at a time.")]


def command(
    job: Job,
    against: Against = None,
    what_if: WhatIf = False,
    html: Html = None,
    as_json: Json = False,
    redact: Redact = False,
    db: Db = DEFAULT_DB,
    cluster: Cluster = None,
    settings_file: SettingsFile = None,
) -> None:
    """Say why a job waited, who was in its way and what to do.

    Example: waitlens diagnose 5229 --html job.html
    """
    from waitlens.cli.settings_file import load_settings
    from waitlens.diagnosis.diagnose import diagnose
    from waitlens.diagnosis.lookup import find_job
    from waitlens.report.diagnosis_terminal import show
    from waitlens.report.terminal import note, print_json, progress
    from waitlens.store.open import NoStoreError, open_store
    from waitlens.store.redacted import redacted

    settings = load_settings(settings_file)
    try:
        store = open_store(db, cluster)
    except NoStoreError:
        from waitlens.cli.collect import collect_for_job

        if not collect_for_job(db, job, cluster, settings_file):
            raise
        store = open_store(db, cluster)
    if not html:  # the queries are small, and sharing them out costs more than it gains
        store.db.execute("set threads = 1")
    match, other = find_job(store, job), find_job(store, against) if against else None
    if redact:
        store = redacted(store)
    page = html is not None
    with progress("Replaying its wait") if what_if or page else nullcontext():
        diagnosis = diagnose(store, match, settings, against=other, what_if=what_if or page, lanes=page)

    if html:
        from waitlens.report.diagnosis_page import write_diagnosis

        write_diagnosis(html, diagnosis)
    if as_json:
        print_json({key: value for key, value in diagnosis.items() if key != "lanes"})
    else:
        show(diagnosis)
    if html:
        note(f"Wrote {html}")


def shortcut(words: list[str]) -> bool:
    """Runs a plain `diagnose JOB [--db FILE]` and returns True; any other words are left to typer.

    This is what an on-call types, and typer's parser, which imports pydantic, would take a fifth of its time.
    """
    match words:
        case ["diagnose", job]:
            db = os.environ.get("WAITLENS_DB") or str(DEFAULT_DB)
        case ["diagnose", job, "--db", db]:
            pass
        case _:
            return False
    if job.startswith("-"):
        return False
    settings = os.environ.get("WAITLENS_SETTINGS")
    command(job, db=Path(db), settings_file=Path(settings) if settings else None)
    return True
