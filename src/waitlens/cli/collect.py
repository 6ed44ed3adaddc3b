"""waitlens collect"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Json, SettingsFile
from waitlens.model.errors import WaitlensError
from waitlens.model.job_ids import bare_id

if TYPE_CHECKING:
    from waitlens.pipeline.collect import Order
    from waitlens.pipeline.load import Loaded

_TIMEOUT = 300


def command(
    platform: Annotated[
        str, typer.Argument(metavar="slurm|kubernetes", help="The platform to ask.", show_default=False)
    ],
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Slurm: 2026-11-03, 2026-11-03T14:00, 12h or 30d. Default: where it stopped, or at first 7d.",
        ),
    ] = None,
    job: Annotated[str | None, typer.Option(metavar="ID", help="Only what explains this job's wait.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Kubernetes: record changes until Ctrl-C.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the raw files here.")] = None,
    only_print: Annotated[bool, typer.Option("--print", help="Show the commands, and run none.")] = False,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", min=0.1, help="For each command.")] = _TIMEOUT,
    settings: SettingsFile = None,
    as_json: Json = False,
    cluster: Cluster = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Run the scheduler's read-only commands and load what they print."""
    from dataclasses import asdict

    from waitlens.pipeline.collect import Order, collect
    from waitlens.report.loaded import show_loaded
    from waitlens.report.terminal import print_json

    order = Order(
        platform=platform,
        db=db,
        cluster=cluster or None,
        since=since,
        job=job and bare_id(job),
        watch=watch,
        out=out,
        only_print=only_print,
        timeout=timeout,
    )
    if only_print:
        commands: list[str] = []
        collect(order, commands.append)
        print_json({"commands": commands}) if as_json else print(*commands, sep="\n")
        return
    loaded, failures = collect_and_load(order, settings)
    show_loaded(asdict(loaded), as_json)
    if failures:
        raise WaitlensError(f"{' '.join(failures)} What was collected is loaded.")


def collect_and_load(order: "Order", settings_file: Path | None) -> tuple["Loaded", list[str]]:
    from waitlens.pipeline.collect import collect, discard, programs, within_reach
    from waitlens.pipeline.load import load
    from waitlens.pipeline.settings_file import load_settings
    from waitlens.report.terminal import progress

    settings = load_settings(settings_file)
    with progress("Collecting") as advance:
        run = collect(order, lambda typed: advance(0, f"Collecting {typed.rpartition(' > ')[2][:40]}"))
        keeps_files = False
        try:
            if run.folder is None or not run.manifest.files:
                why = [*run.failures, *run.warnings]
                if order.platform not in within_reach():
                    why = [
                        f"{programs()[order.platform]} is not on PATH. Run this where it is, with --out DIR, "
                        "and load that folder here with `waitlens ingest DIR`."
                    ]
                raise WaitlensError(" ".join(["Nothing was collected.", *why]))
            # A new store gets all that the folder holds, since this run only added what the folder lacked.
            paths = [order.out if order.out and not order.db.exists() else run.folder]
            try:
                loaded = load(order.db, paths, cluster=order.cluster, settings=settings, progress=advance)
            except WaitlensError as error:
                if order.job:
                    raise
                keeps_files = True  # a watch cannot be repeated, and the scheduler forgets
                raise WaitlensError(f"{error} The collected files are kept in {run.folder}.") from error
        finally:
            if not keeps_files:
                discard(order, run)
    loaded.warnings += run.warnings
    loaded.notes += [f"The raw files are in {run.folder}."] if order.out else []
    return loaded, run.failures
