"""Finds people's names inside labels, however they are spelled there: `def-alice`, `Alice_lab`, `bsmith2`."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from hashlib import sha256

_WORD = re.compile(r"[^\W_]+")
_PIECE = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])|\d+")  # also cut at digits and capitals
_LONGEST_NAME = 80
_MOST_WORDS_IN_A_NAME = 3
_DISTINCTIVE = 5  # letters from which a name is found even in the middle of a word


class Pseudonyms:
    def __init__(self, secret: str, people: Iterable[str]) -> None:
        self.secret = secret
        self._names = {
            name for person in people for name in _spellings(person) if name and not name.isdigit()
        }
        self._lengths = sorted(
            {len(name) for name in self._names if len(name) <= _LONGEST_NAME}, reverse=True
        )

    def label(self, text: str) -> str:
        """Different labels stay different. JSON keeps its keys."""
        if text.startswith(("[", "{", '"')):
            try:
                hidden = self._in_json(value := json.loads(text))
                return text if hidden == value else json.dumps(hidden)
            except ValueError:
                pass
        return self._in_text(text)

    def _in_json(self, value: object) -> object:
        if isinstance(value, dict):
            return {key: self._in_json(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._in_json, value))
        return self._in_text(value) if isinstance(value, str) else value

    def _in_text(self, text: str) -> str:
        shown, done = [], 0
        for began, ended in self._found(text):
            digest = sha256((self.secret + text[began:ended]).encode(errors="replace")).hexdigest()
            shown.append(f"{text[done:began]}person-{digest[:8]}")
            done = ended
        return "".join(shown) + text[done:]

    def _found(self, text: str) -> Iterator[tuple[int, int]]:
        """The longest name at each place, with any separators inside it."""
        letters = [(letter, at) for at, character in enumerate(text) for letter in _folded(character)]
        folded = "".join(letter for letter, _ in letters)
        edges = {edge for piece in _PIECE.finditer(text) for edge in piece.span()}
        start = 0
        while start < len(folded):
            for length in self._lengths:
                if len(name := folded[start : start + length]) == length and name in self._names:
                    span = letters[start][1], letters[start + length - 1][1] + 1
                    is_word = _WORD.fullmatch(text, *span) and (length >= _DISTINCTIVE or not name.isascii())
                    if is_word or edges.issuperset(span):
                        yield span
                        start += length - 1
                        break
            start += 1


def _folded(text: str) -> str:
    """Without case, accents and separators."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def _spellings(person: str) -> Iterator[str]:
    """Of `CORP\\Bob.Smith@corp.example`: itself, bobsmith, smithbob, bsmith, bob and smith."""
    if person == "root" or person.startswith("uid "):
        return
    own = person.partition("@")[0].rpartition("\\")[2]
    yield from map(_folded, (person, own))
    if own.startswith("system:"):  # Kubernetes' own accounts are made of words that are nobody's
        return
    words = [_folded(word) for word in _WORD.findall(own.rpartition(":")[2])]
    if 0 < len(words) <= _MOST_WORDS_IN_A_NAME and all(map(str.isalpha, words)):
        yield from ("".join(words), "".join(reversed(words)), *(word for word in words if len(word) > 2))
        yield words[0][0] + words[-1] if len(words) > 1 else ""
