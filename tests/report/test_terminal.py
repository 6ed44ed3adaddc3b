from waitlens.model.cells import printable
from waitlens.report.terminal import console, table


def test_markup_and_control_characters_stay_text(capsys):
    rows = table("name")
    rows.add_row("[bold]a[/bold] :smile: \x1b[2J\n")
    out = console()
    out.print(rows)
    out.print("[red]b\x07")
    shown = capsys.readouterr().out
    assert r"[bold]a[/bold] :smile: \x1b[2J\n" in shown
    assert r"[red]b\x07" in shown


def test_other_scripts_are_left_alone_but_cannot_reverse_a_line():
    assert printable("训练\u202e") == r"训练\u202e"
