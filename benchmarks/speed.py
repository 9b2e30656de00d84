"""Runs the speed benchmarks, and prints their table. They need no data and no model.

    python benchmarks/speed.py [PART...]

See docs/benchmarks.md.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import speed_lightrag
import speed_neo4j
import speed_neo4j_reads
import speed_requests
import speed_resolve
import speed_sqlite
import speed_workbench


def at_scale(folder, chunks=50_000):
    yield from speed_sqlite.at_scale(folder, chunks)
    yield from speed_workbench.at_scale(Path(folder, str(chunks)), chunks)


PARTS = {
    "build": speed_sqlite.beside_stock,
    "scale": at_scale,
    "server": speed_requests.slow_server,
    "tokens": speed_requests.tokens,
    "neo4j": speed_neo4j.beside_stock,
    "search": speed_neo4j_reads.searching,
    "heap": speed_neo4j_reads.in_a_small_heap,
    "lightrag": speed_lightrag.beside_lightrag,
    "resolve": speed_resolve.at_scale,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or PARTS
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}")
    print("| Work | Beside | This package | Ratio |\n| --- | --- | --- | --- |")
    for part in chosen:
        with TemporaryDirectory() as folder:
            for row in PARTS[part](folder):
                print("|", " | ".join(row), "|", flush=True)
