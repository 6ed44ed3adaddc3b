from waitlens.cli import main

main()
