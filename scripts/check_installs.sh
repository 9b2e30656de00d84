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

# The page, its bundle and a data route, from the installed package.
workbench() {
    local port server
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    KG_TOKEN=checking $kg serve --llm local --no-open --port "$port" &
    server=$!
    trap 'kill $server; rm -rf "$work"' EXIT
    fetch() {
        curl -fsS --noproxy '*' --retry 30 --retry-connrefused --retry-delay 1 \
            -H "Authorization: Bearer checking" "http://127.0.0.1:$port/$1" 2>/dev/null
    }
    fetch "" | grep -F workbench.js > /dev/null
    fetch workbench.js | grep -F cytoscape > /dev/null
    fetch api/entities | grep -F "Ada Lund" > /dev/null
    kill $server
    wait $server || true
    trap 'rm -rf "$work"' EXIT
}

for installer in pip uv; do
    for package in "$work"/dist/*.whl "git+file://localhost$work/clone"; do
        cd "$(mktemp -d "$work/run.XXXX")"
        python3 -m venv environment
        if [ $installer = pip ]; then
            environment/bin/pip install -q --disable-pip-version-check "kg-llamaindex[local,serve] @ ${package/#\//file:///}"
        else
            "$uv" pip install -q --python environment/bin/python "kg-llamaindex[local,serve] @ ${package/#\//file:///}"
        fi
        kg=environment/bin/kg
        echo "Ada Lund founded Norvik Marine." > note.txt
        $kg build note.txt --llm local --embed local
        $kg search "Who founded Norvik Marine?" | grep -F "Ada Lund (PERSON) -FOUNDED->"
        $kg schema check legal
        $kg view
        $kg compare --html report.html > /dev/null
        $kg read "$root/tests/documents/readers/written/pandoc.odt" | grep -F "Ada Lund[1]" > /dev/null
        workbench
        echo "Passed: $installer, ${package##*/}"
    done
done
