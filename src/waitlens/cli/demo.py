"""waitlens demo"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from waitlens.model.bundled import bundled

_RECORDING = "fixtures/slurm-planted/logs"
_RECORDED_IN = "UTC"

Folder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where its store and pages go.")]
OwnDb = Annotated[Path | None, typer.Option("--db", hidden=True)]


def command(folder: Folder = Path("waitlens-demo"), own_db: OwnDb = None) -> None:
    """Load a recording of a real scheduler, diagnose a slow job and write the reports.

    It keeps a store of its own, and never touches yours.
    """
    from waitlens.cli.review import reviewed
    from waitlens.diagnosis.diagnose import diagnose
    from waitlens.diagnosis.lookup import telling_job
    from waitlens.explain.diagnosis.beside import beside
    from waitlens.files.owned import OwnedFolder
    from waitlens.findings.scope import whole_store
    from waitlens.model.settings import Settings
    from waitlens.pipeline.load import load
    from waitlens.pipeline.opening import open_store
    from waitlens.report import blocks_html
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.diagnosis.outline import brief_report, full_report
    from waitlens.report.review import outline
    from waitlens.report.terminal import console, heading, note, progress

    db, owned, settings = folder / "demo.duckdb", OwnedFolder(folder, "demo"), Settings()
    if own_db:
        note(f"The demo leaves {own_db} alone, and uses {db}.")
    note("Loading a recording of a real Slurm on emulated GPU nodes.")
    with owned.staging() as staged:
        with progress("Loading") as advance:
            load(staged / db.name, [bundled(_RECORDING)], zone=_RECORDED_IN, progress=advance)
        store = open_store(staged / db.name)
        with store.db:
            diagnosis = diagnose(store, telling_job(store), settings)
            added = beside(diagnosis, what_ifs=True)
            shown, whole = brief_report(diagnosis, added), full_report(diagnosis, added)
            review = outline.full(reviewed(whole_store(store, settings)))
        (staged / "diagnosis.html").write_text(blocks_html.page(whole), encoding="utf-8")
        (staged / "review.html").write_text(blocks_html.page(review), encoding="utf-8")
        owned.publish(staged, (), bundled(_RECORDING))

    pages = {"this diagnosis": folder / "diagnosis.html", "the queue review": folder / "review.html"}
    out, on_store = console(), f"--db {shlex.quote(str(db))}"
    heading(out, f"$ waitlens diagnose {diagnosis.life.job.job_id} --what-if")
    print_report(shown)
    heading(out, "Open in a browser")
    for what, path in pages.items():
        out.print(f"  {path}  ({what})", soft_wrap=True)
    heading(out, "Try next")
    for words in ("jobs", "diagnose JOB", "replay --set backfill=none"):
        out.print(f"  waitlens {words} {on_store}", soft_wrap=True)
