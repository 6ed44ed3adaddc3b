"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DB = Path("waitlens.duckdb")

Db = Annotated[Path, typer.Option("--db", envvar="WAITLENS_DB", metavar="FILE", help="The store.")]
Cluster = Annotated[
    str | None, typer.Option("--cluster", metavar="NAME", help="The cluster, where a store holds several.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Html = Annotated[Path | None, typer.Option("--html", metavar="FILE", help="Write a page that opens offline.")]
Markdown = Annotated[Path | None, typer.Option("--markdown", metavar="FILE", help="Write it as Markdown.")]
Redact = Annotated[bool, typer.Option("--redact", help="Replace people's and jobs' names with pseudonyms.")]
SettingsFile = Annotated[
    Path | None,
    typer.Option("--settings", metavar="FILE", help="Default: $WAITLENS_SETTINGS, else ./waitlens.toml."),
]
OnlyCluster = Annotated[
    str | None, typer.Option("--cluster", metavar="NAME", help="Only this cluster. Default: all of them.")
]
From = Annotated[str | None, typer.Option("--from", metavar="TIME", help="Jobs submitted from this time.")]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Jobs submitted before this time.")]
Tenant = Annotated[str | None, typer.Option("--tenant", metavar="NAME", help="Jobs of this team or account.")]
Queue = Annotated[
    str | None, typer.Option("--queue", metavar="NAME", help="Jobs in this queue or partition.")
]
