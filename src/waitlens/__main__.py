from waitlens.cli import program

program()
