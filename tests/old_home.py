"""A home that Velox 0.2.0 made of the simulated stud of benchmarks/recovery_stud.py, and what 0.2.0 said of it.

It is kept as a backup of format 1, row for row, but with the folders that Dagster's events named taken out.
"""

import json
from pathlib import Path

BACKUP = Path(__file__).with_name("stored") / "home_0_2_0.zip"
SAID = json.loads(BACKUP.with_name("home_0_2_0_said.json").read_text())


def assert_says_the_same(velox):
    """In every column that 0.2.0 had."""
    for command, then in SAID.items():
        now = velox.table(*command.split())
        assert [{name: row[name] for name in then[0]} for row in now] == then, command
