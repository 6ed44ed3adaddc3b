"""The language of reports.

A message is a whole sentence with named blanks: `_("Waited {wait}.").format(wait=...)`. Never join, capitalise, slice
or search a translated text. `N_` marks one that is translated later, with `_`.
"""

import gettext
from contextvars import ContextVar

_ENGLISH = gettext.NullTranslations()
_translation = ContextVar("translation", default=_ENGLISH)


def _(message: str) -> str:
    return _translation.get().gettext(message)


def ngettext(one: str, several: str, number: int) -> str:
    return _translation.get().ngettext(one, several, number)


def N_(message: str) -> str:
    return message


def sentences(*told: str | None) -> str:
    """One after another. Those that are None or empty are left out."""
    return _("{sentence} ").format(sentence="").join(filter(None, told))
