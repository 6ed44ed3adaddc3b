"""The files that a command is told to write."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from waitlens.report.blocks import Report
    from waitlens.store.open import Store


def save(path: Path, text: str, store: "Store") -> None:
    from waitlens.explain.language import _
    from waitlens.files.writing import write_text
    from waitlens.report.terminal import note

    write_text(path, text, made_from=store.path)
    note(_("Wrote {path}").format(path=path))


def save_pages(report: "Report", html: Path | None, markdown: Path | None, store: "Store") -> None:
    """Call it before printing, since a closed pipe ends the program."""
    if markdown:
        from waitlens.report import blocks_markdown

        save(markdown, blocks_markdown.markdown(report), store)
    if html:
        from waitlens.report.blocks_html import page

        save(html, page(report), store)
