"""Measures a built-in schema's rules, and `verify`, on labelled claims or pairs of names.

    python benchmarks/claims.py general benchmarks/data/claims.jsonl [--llm SPEC --store FILE]
    python benchmarks/claims.py names benchmarks/data/names.jsonl

A claim is a record for `kg import` with one relation, and `true` in its metadata.
"""

import argparse
import json
import logging
from collections import Counter
from pathlib import Path

from kg_llamaindex import EvidenceGraphIndex


def show(label, index, truth):
    """Each document has one claim, so its status is that of the evidence from it."""
    outcome = dict.fromkeys(truth, "rejected")
    for row in index.graph.rows():
        for item in row.get("evidence", ()):
            outcome[item["document"]] = "doubted" if item.get("flags") else "kept"
    counts, totals = (
        Counter((truth[id_], how) for id_, how in outcome.items()),
        Counter(truth.values()),
    )

    def share(is_true, *hows):
        return f"{sum(counts[is_true, how] for how in hows) / totals[is_true]:.0%}"

    print(
        f"| {label} | {share(True, 'kept', 'doubted')} of {totals[True]} "
        f"| {share(True, 'doubted')} | "
        f"{share(False, 'rejected')} of {totals[False]} | {share(False, 'rejected', 'doubted')} |"
    )


def claims(options, records):
    truth = {record["id"]: record.pop("metadata")["true"] for record in records}
    index = EvidenceGraphIndex(
        property_graph_store=options.store, schema=options.schema, embed_model="none"
    )
    assert index.import_records(records).ok
    print("| | true kept | true doubted | false rejected | false rejected or doubted |")
    show(options.schema, index, truth)
    if options.llm:
        result = index.verify(llm=options.llm, all_claims=True)
        show("verified" if result.ok else "partly verified", index, truth)
        print(result.usage)


def names(pairs):
    merged, totals = Counter(), Counter(pair["same"] for pair in pairs)
    for pair in pairs:
        with EvidenceGraphIndex(property_graph_store=":memory:", embed_model="none") as index:
            index.import_records(
                {"id": str(at), "text": name, "entities": [{"name": name, "type": pair["type"]}]}
                for at, name in enumerate(pair["names"])
            )
            index.resolve()
            merged[pair["same"]] += index.stats()["entities"] == 1
    print(f"Merged: {merged[True]} of {totals[True]} spellings of one thing")
    print(f"Merged: {merged[False]} of {totals[False]} look-alikes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schema")
    parser.add_argument("file", type=Path)
    parser.add_argument("--llm")
    parser.add_argument("--store", default=":memory:")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    lines = [json.loads(line) for line in given.file.read_text(encoding="utf-8").splitlines()]
    names(lines) if given.schema == "names" else claims(given, lines)
