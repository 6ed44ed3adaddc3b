from support import ROOT


def test_only_the_store_knows_its_tables():
    source = ROOT / "src" / "waitlens"
    naming = [path for path in source.rglob("*.py") if "internal." in path.read_text(encoding="utf-8")]
    assert {path.relative_to(source).parts[0] for path in naming} == {"store"}
