"""The language of reports.

A message is a whole sentence with named blanks: `_("Waited {wait}.").format(wait=...)`. Never join, capitalise, slice
or search a translated text. `N_` marks one that is translated later, with `_`.
"""

import gettext
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from string import Formatter

CATALOGUES = Path(__file__).with_name("locale")  # scripts/update_catalogues.py keeps them current

_MIXED = re.compile("[一-鿿][!-~]|[!-~][一-鿿]")
_ENGLISH = gettext.NullTranslations()
_translation = ContextVar("translation", default=_ENGLISH)


def languages() -> list[str]:
    return ["en", *sorted(path.stem for path in CATALOGUES.glob("*.po"))]


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = _translation.set(_ENGLISH if language == "en" else _compiled(language))
    try:
        yield
    finally:
        _translation.reset(token)


def language_tag() -> str:
    """For HTML, where it chooses the forms of Chinese characters."""
    return _translation.get().info().get("language", "en").replace("_", "-")


@cache
def _compiled(language: str) -> gettext.NullTranslations:
    """As it is needed, so that there is no compiled file to go stale."""
    from babel.messages import mofile, pofile

    with (CATALOGUES / f"{language}.po").open("rb") as file:
        mofile.write_mo(compiled := io.BytesIO(), pofile.read_po(file))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


class _Spaced(str):
    """Chinese has a space beside Latin letters and digits, and only a filled blank shows where that is."""

    def format(self, /, *_unnamed: object, **blanks: object) -> str:
        text = ""
        for words, name, form, _conversion in Formatter().parse(self):
            for piece in (words, "" if name is None else format(blanks[name], form or "")):
                text += " " + piece if _MIXED.fullmatch(text[-1:] + piece[:1]) else piece
        return text


def _(message: str) -> str:
    return _spaced(_translation.get().gettext(message))


def ngettext(one: str, several: str, number: int) -> str:
    return _spaced(_translation.get().ngettext(one, several, number))


def pgettext(context: str, message: str) -> str:
    """For an English word that has another meaning elsewhere."""
    return _spaced(_translation.get().pgettext(context, message))


def _spaced(text: str) -> str:
    return _Spaced(text) if "{" in text and _translation.get() is not _ENGLISH else text


def N_(message: str) -> str:
    return message


def sentences(*told: str | None) -> str:
    """One after another. Those that are None or empty are left out."""
    return _("{sentence} ").format(sentence="").join(filter(None, told))


def with_remark(text: str, remark: str | None) -> str:
    return _("{text} ({remark})").format(text=text, remark=remark) if remark else text


def labelled(label: str, text: str) -> str:
    return _("{label}: {text}").format(label=label, text=text)


def series(*parts: object) -> str:
    """Of short labels, leaving out those that are empty."""
    return _(", ").join(str(part) for part in parts if part)
