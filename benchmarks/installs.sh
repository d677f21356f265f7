#!/usr/bin/env bash
# Installs the last commit as a user would, in two ways, and runs the demo and the services in each.
#
#     benchmarks/installs.sh FOLDER [wheel] [git]
#
#   wheel  A built wheel on Python 3.11, at the pinned versions, beside conda-forge's torch for the CPU.
#   git    A git URL on Python 3.13, at the newest versions.
#
# Needs uv, micromamba and 15 GB. All is kept in FOLDER, so a second run installs only Velox again. Root does it as
# nobody. With INSTALL_ONLY=1 nothing is run.
set -euo pipefail
repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
base="$(realpath -m "${1:?Name a folder.}")/Haras du Pré Émile"
shift
[ $# -gt 0 ] || set -- wheel git

as_user() {
  local become=()
  [ "$(id -u)" != 0 ] || become=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups env USER=nobody LOGNAME=nobody)
  "${become[@]}" env -u PYTHONDONTWRITEBYTECODE -u PYTHONPATH -u VIRTUAL_ENV -u VELOX_DATABASE_URL -u MAMBA_ROOT_PREFIX \
    HOME="$base" PATH="$base/bin:/usr/bin:/bin" "$@"
}

install_wheel() {
  [ -d "$1" ] || as_user micromamba create -qy -p "$1" -c conda-forge python=3.11 'pytorch=*=cpu*' 'torchvision=*=cpu*'
  as_user uv build --quiet --wheel --clear --python "$1" --out-dir dist source
  grep -Ev '^(torch|torchvision)==' source/constraints.txt > constraints.txt
  as_user uv pip install --python "$1" --reinstall-package velox-bloodstock -c constraints.txt dist/*.whl
  as_user "$1/bin/python" -c 'import torch; assert torch.version.cuda is None'
}

install_git() {
  [ -d python ] || as_user micromamba create -qy -p "$base/python" -c conda-forge python=3.13
  [ -d "$1" ] || as_user uv venv --quiet --python python/bin/python "$1"
  as_user uv pip install --python "$1" --reinstall-package velox-bloodstock "git+file://${base// /%20}/source"
}

exercise() (
  velox=(as_user env VELOX_HOME="$base/Données $1" "$base/envs/$1/bin/velox")
  "${velox[@]}" down
  rm -rf "$base/Données $1"
  trap '"${velox[@]}" down' EXIT
  for command in demo "--demo up" "--demo status" down; do
    started=$SECONDS
    # shellcheck disable=SC2086
    "${velox[@]}" $command
    echo "$1: velox $command took $((SECONDS - started)) s" | tee -a "$base/passed.txt"
  done
)

mkdir -p "$base/bin"
cd "$base"
rm -rf source passed.txt
git clone --quiet --no-hardlinks "$repository" source
# A shim, such as pyenv's, would not run for another user.
cp -u "$(pyenv which uv 2>/dev/null || command -v uv)" "$(command -v micromamba)" bin
[ "$(id -u)" != 0 ] || { chown nobody: . && chown -R nobody: source; }

for way in "$@"; do
  "install_$way" "$base/envs/$way"
  [ -n "${INSTALL_ONLY:-}" ] || exercise "$way"
done
[ -n "${INSTALL_ONLY:-}" ] || cat passed.txt
