from hookwright.cli.main import main

main()
