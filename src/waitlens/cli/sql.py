"""waitlens sql"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Db, OnlyCluster, Redact, SettingsFile
from waitlens.model.errors import UsageError


def command(
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="DuckDB SQL, or - to read it from standard input.")
    ],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV in which no cell is a formula.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of row objects.")] = False,
    redact: Redact = False,
    cluster: OnlyCluster = None,
    db: Db = DEFAULT_DB,
    settings_file: SettingsFile = None,
) -> None:
    """Query the store's views, read-only.

    Example: waitlens sql "select cause, count(*) from jobs group by all"
    """
    from waitlens.pipeline.findings_table import offer_findings
    from waitlens.pipeline.opening import open_file
    from waitlens.pipeline.settings_file import load_settings
    from waitlens.report import rows
    from waitlens.store.open import clusters_of
    from waitlens.store.query import ask, seal, show_only
    from waitlens.store.redacted import leave_the_file, redact_all

    if as_csv and as_json:
        raise UsageError("Give --csv or --json, not both.")
    show = rows.print_csv_rows if as_csv else rows.print_json_rows if as_json else rows.show_rows
    query, settings = _piped_query() if query == "-" else query, load_settings(settings_file)
    with _stopped_by_ctrl_c(), open_file(db) as connection:
        stores = clusters_of(connection, db, cluster)
        if redact:
            redact_all(connection, stores)
            leave_the_file(connection)
        show_only(connection, stores, cluster is not None)
        offer_findings(connection, query, stores, settings)
        seal(connection)
        answer = ask(connection, query)
        show(answer.columns, answer.rows)


def _piped_query() -> str:
    try:
        return sys.stdin.read().encode().decode()  # some locales let stray bytes through
    except UnicodeError:
        raise UsageError("The query on standard input is not UTF-8 text. Save it as UTF-8.") from None


@contextmanager
def _stopped_by_ctrl_c() -> Iterator[None]:
    """Python's own handler waits until DuckDB returns, which a query need never do."""
    before = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
