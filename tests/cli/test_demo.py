from support import run


def test_the_demo_writes_both_pages_and_leaves_the_users_store_alone(tmp_path, monkeypatch):
    own = tmp_path / "waitlens.duckdb"
    own.write_text("mine")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WAITLENS_DB", str(own))
    result = run("demo")
    assert result.code == 0, result.err
    assert "11 GPUs free, but split 6 and 5" in result.out
    assert {page.name for page in (tmp_path / "waitlens-demo").glob("*.html")} == {
        "diagnosis.html",
        "review.html",
    }
    assert own.read_text() == "mine"
