"""Tells a file's encoding from its bytes."""

import codecs
import re

_MARKS = (  # UTF-32's little-endian mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_COMMON_CHINESE = re.compile(rb"[\xa1-\xf7][\xa1-\xfe]")
_ASCII = bytes(range(128))


def evident_encoding(start: bytes) -> str | None:
    """What a byte-order mark shows, or the zero halves of UTF-16's digits and separators."""
    for mark, name in _MARKS:
        if start.startswith(mark):
            return name
    sample = start[:4096]
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > max(len(sample) // 8, 8 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def likely_encoding(sample: bytes) -> str:
    """UTF-8, even with stray bytes, unless most of what is not ASCII reads better otherwise."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    high_bytes = len(sample.translate(None, _ASCII))
    broken = text.count("\ufffd") - sample.count("\ufffd".encode())
    if broken * 5 <= high_bytes:
        return "utf-8"
    if 2 * len(_COMMON_CHINESE.findall(sample)) > 0.6 * high_bytes:
        return "gb18030"
    is_western = broken > 0.8 * high_bytes and b"\xff" not in sample
    return "cp1252" if is_western else "utf-8"
