import polars as pl

from waitlens.ingest.distinct import derived, each_distinct


def test_each_text_is_parsed_once_and_a_bad_one_is_null():
    seen = []

    def parse(text):
        seen.append(text)
        return int(text)

    assert each_distinct(pl.Series(["1", "x", None, "1"]), parse, int).to_list() == [1, None, None, 1]
    assert sorted(seen) == ["1", "x"]


def test_a_column_of_nulls_keeps_its_length():
    assert each_distinct(pl.Series([None, None], dtype=pl.String), int, int).to_list() == [None, None]


def test_several_columns_are_derived_together():
    given = pl.DataFrame({"a": [1, None, 1], "b": ["x", "y", "x"], "c": [None] * 3})
    found = derived(given, lambda a, b, c: ([b] * (a or 0), c), {"words": list[str], "c": int})
    assert found.rows() == [(["x"], None), ([], None), (["x"], None)]
