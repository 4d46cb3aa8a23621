from backdrop.cli.main import main

main()
