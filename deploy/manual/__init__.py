"""Makes man pages and shell completion from the programs' --help."""
