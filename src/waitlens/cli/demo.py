"""waitlens demo"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from waitlens.model.bundled import bundled
from waitlens.model.errors import WaitlensError

_RECORDING = "fixtures/slurm-planted/logs"
_RECORDED_IN = "UTC"

Folder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where its store and pages go.")]
OwnDb = Annotated[Path | None, typer.Option("--db", hidden=True)]


def command(folder: Folder = Path("waitlens-demo"), own_db: OwnDb = None) -> None:
    """Load a recording of a real scheduler, diagnose a slow job and write the reports.

    It keeps a store of its own, and never touches yours.
    """
    from waitlens.cli.review import write_review
    from waitlens.diagnosis.diagnose import diagnose
    from waitlens.diagnosis.lookup import telling_job
    from waitlens.model.settings import Settings
    from waitlens.pipeline.load import load
    from waitlens.report.diagnosis.page import write_diagnosis
    from waitlens.report.diagnosis.terminal import show
    from waitlens.report.terminal import console, heading, note, progress
    from waitlens.review.scope import whole_store
    from waitlens.store.open import open_store

    db = folder / "demo.duckdb"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        db.unlink(missing_ok=True)
    except OSError as error:
        raise WaitlensError(
            f"Cannot write in {folder}: {error.strerror}. Choose another folder with --out."
        ) from None

    if own_db:
        note(f"The demo leaves {own_db} alone, and uses {db}.")
    note("Loading a recording of a real Slurm on emulated GPU nodes.")
    with progress("Loading") as advance:
        load(db, [bundled(_RECORDING)], zone=_RECORDED_IN, progress=advance)
    store, settings = open_store(db), Settings()
    diagnosis = diagnose(store, telling_job(store), settings, what_if=True, lanes=True)
    pages = {"this diagnosis": folder / "diagnosis.html", "the queue review": folder / "review.html"}
    write_diagnosis(pages["this diagnosis"], diagnosis)
    write_review(whole_store(store, settings), pages["the queue review"])

    out, on_store = console(), f"--db {shlex.quote(str(db))}"
    heading(out, f"$ waitlens diagnose {diagnosis['job']['id']} --what-if")
    show(diagnosis)
    heading(out, "Open in a browser")
    for what, page in pages.items():
        out.print(f"  {page}  ({what})", soft_wrap=True)
    heading(out, "Try next")
    for words in ("jobs", "diagnose JOB", "replay --set backfill=none"):
        out.print(f"  waitlens {words} {on_store}", soft_wrap=True)
