import bz2
import gzip
import lzma

import pytest

from waitlens.files.text import HEAD_BYTES, TextFile
from waitlens.files.unpacking import zstd
from waitlens.model import ceilings
from waitlens.model.errors import WaitlensError

TEXT = "id,租户\n1,视觉算法组\n"
LINES = [(1, "id,租户"), (2, "1,视觉算法组")]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "input").write_bytes(content)
        return TextFile(tmp_path / "input", "input")

    return save


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_encoding_and_line_ending_gives_the_same_lines(saved, encoding, ending):
    source = saved(gzip.compress(TEXT.replace("\n", ending).encode(encoding)))
    assert list(source.lines()) == LINES
    assert source.head == TEXT


def test_a_foreign_name_late_in_the_file_decides_the_encoding(saved):
    source = saved(b"1,nlp\n" * HEAD_BYTES + "2,视觉\n".encode("gb18030"))
    assert list(source.lines())[-1] == (HEAD_BYTES + 1, "2,视觉")


def test_western_names_are_not_taken_for_chinese(saved):
    assert saved("1,Müller\n2,José\n".encode("cp1252")).head == "1,Müller\n2,José\n"


def test_a_stray_byte_costs_only_itself(saved):
    assert list(saved(TEXT.encode() * 100 + b"2,a\xffb\n").lines())[-2:] == [
        (200, LINES[1][1]),
        (201, "2,a\ufffdb"),
    ]


def test_a_progress_bar_does_not_add_lines(saved):
    assert list(saved(b"start\n10%\r20%\ndone").lines()) == [(1, "start"), (2, "10%\r20%"), (3, "done")]


@pytest.mark.parametrize(
    ("damage", "said"),
    [(lambda packed: packed[:-12], "cut short"), (lambda packed: packed[:10] + b"\xff" * 4000, "corrupt")],
)
@pytest.mark.parametrize("packer", [gzip, bz2, lzma, zstd])
def test_a_damaged_packing_is_refused_by_name(saved, damage, said, packer):
    assert list(saved(packer.compress(TEXT.encode())).lines()) == LINES
    with pytest.raises(WaitlensError, match=f"input is {said}"):
        list(saved(damage(packer.compress(TEXT.encode() * 50))).lines())


def test_a_gzip_of_filler_is_refused(saved):
    with pytest.raises(WaitlensError, match="400 times its packed size"):
        saved(gzip.compress(b"\n" * 2**23) * 40).whole_bytes()


def test_a_long_line_is_refused_as_a_line_but_read_as_a_document(saved, monkeypatch):
    monkeypatch.setattr(ceilings.LINE, "most", 2**20)
    source = saved(b"x" * 2**21)
    with pytest.raises(WaitlensError, match="more than 1 MiB in one line"):
        list(source.lines())
    assert len(source.whole_text()) == 2**21


def test_a_document_past_the_limit_is_refused_before_it_is_read(saved, monkeypatch):
    monkeypatch.setattr(ceilings.DOCUMENT, "most", 2**20)
    with pytest.raises(WaitlensError, match="more than 1 MiB in a document"):
        saved(b"[1,\n" * 2**19).whole_text()
