#!/usr/bin/env bash
# Installs a wheel and a git URL of the last commit, under pip and under uv, and runs each from
# another folder. Run `make install` first.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv="$root/.venv/bin/uv"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone -q "$root" "$work/clone"
"$uv" build -q --wheel --out-dir "$work/dist" "$work/clone"

for installer in pip uv; do
    for package in "$work"/dist/*.whl "git+file://localhost$work/clone"; do
        cd "$(mktemp -d "$work/run.XXXX")"
        python3 -m venv environment
        if [ $installer = pip ]; then
            environment/bin/pip install -q --disable-pip-version-check "kg-llamaindex[local] @ ${package/#\//file:///}"
        else
            "$uv" pip install -q --python environment/bin/python "kg-llamaindex[local] @ ${package/#\//file:///}"
        fi
        kg=environment/bin/kg
        echo "Ada Lund founded Norvik Marine." > note.txt
        $kg build note.txt --llm local --embed local
        $kg search "Who founded Norvik Marine?" | grep -F "Ada Lund (PERSON) -FOUNDED->"
        $kg schema check legal
        $kg view
        $kg compare --html report.html > /dev/null
        echo "Passed: $installer, ${package##*/}"
    done
done
