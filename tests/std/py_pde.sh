#!/bin/sh
# usage: py_pde.sh VENV CASES
# Installs py-pde from PyPI into VENV, and has it write CASES. Exits with 77, a skip, if it cannot be installed.
set -eu
venv=$1 cases=$2

rm -f "$cases"
[ -x "$venv/bin/pip" ] || python3 -m venv --system-site-packages "$venv" || exit 77
"$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile --retries 1 py-pde || exit 77
# The grids are small, and compiling would take a minute.
NUMBA_DISABLE_JIT=1 exec "$venv/bin/python" "$(dirname "$0")/py_pde_cases.py" "$cases"
