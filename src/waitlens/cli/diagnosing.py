"""The work of `waitlens diagnose`, apart from typer: importing that would add about a tenth to a diagnosis."""

import os
from contextlib import nullcontext
from pathlib import Path

from waitlens.cli.defaults import DEFAULT_DB


def run_if_plain(words: list[str]) -> bool:
    """Runs `diagnose JOB [--db FILE]` and returns True. Any other words are left to typer."""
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
    run(job, Path(db), settings_file=Path(settings) if settings else None)
    return True


def run(
    job: str,
    db: Path,
    *,
    against: str | None = None,
    what_if: bool = False,
    html: Path | None = None,
    as_json: bool = False,
    redact: bool = False,
    cluster: str | None = None,
    settings_file: Path | None = None,
) -> None:
    from waitlens.cli.settings_file import load_settings
    from waitlens.diagnosis.diagnose import diagnose
    from waitlens.diagnosis.lookup import find_job
    from waitlens.report.diagnosis.terminal import show
    from waitlens.report.terminal import note, print_json, progress
    from waitlens.store.open import NoStoreError, only, open_clusters
    from waitlens.store.redacted import redacted

    settings = load_settings(settings_file)
    try:
        stores = open_clusters(db, cluster)
    except NoStoreError:
        from waitlens.cli.collect import collect_for_job

        if not collect_for_job(db, job, cluster, settings_file):
            raise
        stores = open_clusters(db, cluster)
    keyed = [store for store in stores if "@" in job and job.startswith(f"{store.cluster}/")]
    store = only(keyed or stores)
    if not html:  # the queries are small, and sharing them out or packing their rows costs more than it gains
        store.db.execute("set threads = 1; set disabled_optimizers = 'compressed_materialization'")
    match, other = find_job(store, job), find_job(store, against) if against else None
    if redact:
        store = redacted(store)
    page = html is not None
    with progress("Replaying its wait") if what_if or page else nullcontext():
        diagnosis = diagnose(store, match, settings, against=other, what_if=what_if or page, lanes=page)

    if html:
        from waitlens.report.diagnosis.page import write_diagnosis

        write_diagnosis(html, diagnosis)
    if as_json:
        print_json({key: value for key, value in diagnosis.items() if key != "lanes"})
    else:
        show(diagnosis)
    if html:
        note(f"Wrote {html}")
