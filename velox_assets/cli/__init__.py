"""The velox command, a module per group of commands."""
