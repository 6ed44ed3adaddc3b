"""Brings the catalogues in src/waitlens/explain/locale up to date with the messages, and lists what is untranslated."""

import ast
import sys
from pathlib import Path

from babel.messages import Catalog, pofile
from babel.messages.extract import extract_from_dir

from waitlens.explain.language import CATALOGUES

ROOT = Path(__file__).resolve().parents[1]

_TEXTS_OF = {"_": 1, "N_": 1, "ngettext": 2, "pgettext": 2}


def messages() -> Catalog:
    """Babel's own reader of Python misses what is inside an f-string."""
    found = Catalog()
    for file in sorted((ROOT / "src").rglob("*.py")):
        calls = (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Call))
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            mark = getattr(call.func, "id", "")
            texts = [getattr(each, "value", None) for each in call.args[: _TEXTS_OF.get(mark, 0)]]
            if texts and all(isinstance(text, str) for text in texts):
                context = texts.pop(0) if mark == "pgettext" else None
                found.add(tuple(texts) if texts[1:] else texts[0], context=context)
    templates = [("**.html", "jinja2.ext:babel_extract")]
    for _file, _line, message, *_rest in extract_from_dir(ROOT / "report_templates", templates):
        found.add(message)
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
