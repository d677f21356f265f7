"""A working copy of the dbt project in the home, parsed once. The installed one may be read-only."""

import dataclasses
import os
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import psutil
import yaml
from filelock import FileLock

from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_assets.settings import installed_program, shipped
from velox_assets.storage.fingerprints import fingerprint
from velox_assets.storage.home import Home
from velox_assets.storage.processes import end, find
from velox_ml.ratings.seasons import FOALING_MONTHS

# dbt keeps the value of a variable with this prefix out of its logs and artefacts.
_PASSWORD_VARIABLE = "DBT_ENV_SECRET_VELOX_PASSWORD"
_PASSED_ON = ("sslmode", "sslcert", "sslkey", "sslrootcert")


def project_files() -> dict[str, str]:
    """The project as it is installed."""
    source = shipped("dbt_project", in_wheel="_dbt")
    return {
        path.relative_to(source).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(source.rglob("*"))
        if path.suffix in (".sql", ".yml")
    }


def prepare_project(home: Home) -> Path:
    """A folder with the project, this home's rules and profile, and target/manifest.json."""
    files = project_files()
    variables = dataclasses.asdict(home.settings.labels) | {"foaling_months": FOALING_MONTHS}
    files["dbt_project.yml"] += yaml.safe_dump({"vars": variables})
    files["profiles.yml"] = yaml.safe_dump(_profile(home))
    digest = fingerprint(files, version("dbt-core"))

    root = home.folder("dbt")
    project = root / digest
    with FileLock(root / "lock"):
        if not (project / "parsed").exists():
            say("Preparing the dbt project...")
            end_dbt(home, "parse")
            shutil.rmtree(project, ignore_errors=True)
            for name, text in files.items():
                (project / name).parent.mkdir(parents=True, exist_ok=True)
                (project / name).write_text(text, encoding="utf-8")
            done = run_dbt(project, "parse")
            if done.returncode:
                raise VeloxError(f"dbt cannot read the project in {project}:\n{done.stdout[-2000:]}")
            (project / "parsed").touch()
    return project


def run_dbt(project: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [
        installed_program("dbt"),
        *arguments,
        "--project-dir",
        str(project),
        "--profiles-dir",
        str(project),
    ]
    return subprocess.run(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def end_dbt(home: Home, command: str) -> None:
    """End any `dbt COMMAND` on this home. For the holder of the lock that it ran under, such a one is an orphan."""
    root = home.settings.home / "dbt"

    def is_orphan(process: psutil.Process) -> bool:
        words = process.cmdline()
        return command in words and "dbt" in (Path(word).stem for word in words) and Path(process.cwd()).parent == root

    end(find(is_orphan), patience_s=0)


def _profile(home: Home) -> dict[str, object]:
    reached = home.db.reached()
    os.environ[_PASSWORD_VARIABLE] = reached.pop("password")
    output = {
        "type": "postgres",
        **reached,
        **{name: value for name, value in home.db.parts().items() if name in _PASSED_ON},
        "password": f"{{{{ env_var('{_PASSWORD_VARIABLE}') }}}}",
        "schema": "build",
        "threads": 2,
    }
    return {"velox": {"target": "home", "outputs": {"home": output}}}
