from overpaint.cli import main

main()
