"""The `prednet` command: one thin module for each subcommand. Heavy imports wait until they are needed."""
