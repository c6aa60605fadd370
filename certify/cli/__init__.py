"""The `certify` command: one module a subcommand."""
