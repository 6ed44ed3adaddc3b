"""waitlens ingest"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Db, Json, SettingsFile


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH", help="Files, folders, archives, or - for standard input."),
    ],
    tz: Annotated[
        str | None,
        typer.Option(
            "--tz",
            metavar="ZONE",
            help="The zone of times that carry none, such as Europe/Berlin or +02:00. "
            "Default: the cluster's, else what the files reveal, else this machine's.",
        ),
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Default: the name that the files reveal, else the store's only cluster."
        ),
    ] = None,
    as_of: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When the export was taken. Default: as its content shows."),
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="The columns of an export that has no header.")
    ] = None,
    map_file: Annotated[
        Path | None, typer.Option("--map", metavar="FILE", help="What a table's columns and words mean.")
    ] = None,
    date_order: Annotated[
        DateOrder | None,
        typer.Option(
            metavar="dmy|mdy|ymd", help="Whether 03/04/26 has the day, the month or the year first."
        ),
    ] = None,
    settings: SettingsFile = None,
    as_json: Json = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Load exports and logs into the store. Formats are told by content."""
    from dataclasses import asdict

    from waitlens.pipeline.load import load
    from waitlens.pipeline.settings_file import load_settings
    from waitlens.report.loaded import show_loaded
    from waitlens.report.terminal import progress

    with progress("Loading") as advance:
        loaded = load(
            db,
            paths,
            zone=tz,
            cluster=cluster or None,
            as_of=as_of,
            columns=tuple(name.strip() for name in columns.split(",")) if columns else None,
            map_file=map_file,
            date_order=date_order.value if date_order else None,
            settings=load_settings(settings),
            progress=advance,
        )
    show_loaded(asdict(loaded), as_json)
