"""Brings the catalogues in src/waitlens/explain/locale up to date with the messages, and lists what is untranslated."""

import sys
from pathlib import Path

from babel.messages import Catalog, pofile
from babel.messages.extract import extract_from_dir

from waitlens.explain.language import CATALOGUES

ROOT = Path(__file__).resolve().parents[1]

_SOURCES = {"src/waitlens": ("**.py", "python"), "report_templates": ("**.html", "jinja2.ext:babel_extract")}
_MARKS = {"_": None, "N_": None, "ngettext": (1, 2)}


def messages() -> Catalog:
    found = Catalog()
    for folder, method in _SOURCES.items():
        for file, _line, message, *_rest in extract_from_dir(ROOT / folder, [method], keywords=_MARKS):
            found.add(message, locations=[(file, None)])
    return found


def catalogue(path: Path) -> Catalog:
    with path.open("rb") as file:
        return pofile.read_po(file)


def main() -> None:
    for path in CATALOGUES.glob("*.po"):
        translated = catalogue(path)
        translated.update(messages(), no_fuzzy_matching=True, update_creation_date=False)
        for message in filter(lambda message: message.id, translated):
            message.flags.clear()  # Babel takes "50% of" for a blank. tests/explain/test_language.py checks ours.
            if not any(message.string if message.pluralizable else [message.string]):
                print(f"{path.name}: {message.id}", file=sys.stderr)
        with path.open("wb") as file:
            pofile.write_po(file, translated, width=0, no_location=True, ignore_obsolete=True)


if __name__ == "__main__":
    main()
