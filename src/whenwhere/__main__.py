from whenwhere.cli.main import main

main()
