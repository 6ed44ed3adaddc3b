"""waitlens diagnose"""

from typing import Annotated

import typer

from waitlens.cli import diagnosing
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
    diagnosing.run(
        job,
        db,
        against=against,
        what_if=what_if,
        html=html,
        as_json=as_json,
        redact=redact,
        cluster=cluster,
        settings_file=settings_file,
    )
