from graphpalace_plugins.cli import main

main(prog_name="graphpalace")
