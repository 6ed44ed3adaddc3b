"""Text that a spreadsheet must not run as a formula."""

import re

# A cell may also begin after a semicolon, tab or line break, depending on how the file is opened.
FORMULA_START = r"(^|[;\t\r\n])([ \"]*[-=+@＝＋－＠])"
DISARMED = r"\1'\2"


def disarmed(text: str) -> str:
    """With an apostrophe wherever a formula could begin."""
    return re.sub(FORMULA_START, DISARMED, text)
