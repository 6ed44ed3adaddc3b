#!/usr/bin/env bash
# Installs waitlens outside the checkout, and uses it: from a wheel, from this repository's git URL, the same with no
# compiler, or with the lowest versions that pyproject.toml allows.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
place=$(mktemp -d)
trap 'rm -rf "$place"' EXIT
cd "$place"

"${PYTHON:-python3}" -m venv venv
pip() { venv/bin/python -m pip --quiet --disable-pip-version-check "$@"; }
case "${1:-}" in
    wheel) pip wheel --no-deps --wheel-dir dist "$repository" && pip install dist/waitlens-*.whl ;;
    git) pip install "git+file://$repository" ;;
    plain) CC=false pip install "git+file://$repository" ;;
    lowest) pip install uv && venv/bin/uv pip install --quiet --python venv --resolution lowest-direct "$repository" ;;
    *) echo "usage: $0 wheel|git|plain|lowest" >&2 && exit 2 ;;
esac

export WAITLENS_DB=waitlens-demo/demo.duckdb
venv/bin/waitlens demo >/dev/null
venv/bin/waitlens diagnose 5229 --html job.html | grep "11 GPUs free" >/dev/null
venv/bin/waitlens review --lang zh --html review.html | grep "排队" >/dev/null
venv/bin/waitlens tune >/dev/null
venv/bin/waitlens replay --policy ageing >/dev/null
test -s job.html && test -s review.html
echo "$(venv/bin/waitlens --version) works when installed so: $1"
