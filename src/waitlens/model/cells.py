"""Keeps users' text from steering a terminal or a spreadsheet."""

import re

# A cell may also begin after a semicolon, tab or line break, depending on how the file is opened.
FORMULA_START = r"(^|[;\t\r\n])([ \"]*[-=+@＝＋－＠])"
DISARMED = r"\1'\2"
# Control characters, line separators, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    """One line that cannot steer the terminal: control characters are spelled out, as in Python."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def disarmed(text: str) -> str:
    """With an apostrophe wherever a formula could begin."""
    return re.sub(FORMULA_START, DISARMED, text)
