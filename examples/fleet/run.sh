#!/bin/sh
# Simulates three models' logs and monitors them, with the clone's .venv or else the Python on the PATH.
set -e
cd "$(dirname "$0")"
python=${PYTHON:-../../.venv/bin/python}
command -v "$python" >/dev/null || python=python3
"$python" simulate.py
"$python" -m shiftgauge run "$@"
echo "Open $PWD/site/index.html"
