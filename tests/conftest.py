import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings as hypothesis_settings

from velox_assets.cli.main import velox as velox_command
from velox_assets.settings import load_settings
from velox_assets.storage.home import Home

hypothesis_settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("VELOX_")]:
    del os.environ[name]


class Velox:
    """The velox command on one home. Calling it runs in this process, which saves the imports."""

    def __init__(self, folder):
        self.folder = folder

    @property
    def home(self):
        return Home(load_settings(home=self.folder))

    def __call__(self, *arguments, status=0):
        """Run a command, check its exit status, and return click's result with its stdout and stderr."""
        result = CliRunner().invoke(
            velox_command,
            [str(argument) for argument in arguments],
            env={"VELOX_HOME": str(self.folder)},
            catch_exceptions=False,
        )
        assert result.exit_code == status, result.output
        return result

    def table(self, *arguments):
        """A command's rows as dictionaries."""
        return json.loads(self(*arguments, "--format", "json").stdout)

    def process(self, *arguments, status=0, env=None):
        """Run a command as its own process, as a user does."""
        done = subprocess.run(
            [Path(sys.executable).with_name("velox"), *map(str, arguments)],
            env={**os.environ, "VELOX_HOME": str(self.folder), **(env or {})},
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done


@pytest.fixture(scope="session")
def new_velox(tmp_path_factory):
    """A context manager that gives an empty home, for fixtures of any scope."""

    @contextmanager
    def make():
        velox = Velox(tmp_path_factory.mktemp("home"))
        try:
            yield velox
        finally:
            velox("down")

    return make


@pytest.fixture(scope="module")
def one_home(new_velox):
    """A home for a whole file, whose tests clear what they need to."""
    with new_velox() as velox:
        yield velox


@pytest.fixture
def velox(new_velox):
    with new_velox() as velox:
        yield velox


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def shared():
    """Real data to test on, which is not ours to publish and lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside this checkout")
    return folder
