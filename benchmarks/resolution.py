"""Measures entity resolution at its defaults, with no language model, pair by pair.

    python benchmarks/resolution.py DATA [--embed none]

DATA holds names/ and redocred/. See docs/benchmarks.md.
"""

import argparse
import csv
import json
import logging
from collections import Counter, defaultdict
from pathlib import Path

from kg_llamaindex import EvidenceGraphIndex
from kg_llamaindex.derivation.assessment import assess, enrolled, policy_of, registry_of
from kg_llamaindex.storage import records

TYPES = {"PER": "PERSON", "ORG": "ORGANIZATION", "LOC": "LOCATION"}
CASE_TYPES = {"Person": "PERSON", "Vessel": "PRODUCT"}


def entities_of(index):
    """Return the key of the entity that each (document, name, type) belongs to."""

    def work(reader):
        policy, found = policy_of(records.settings_of(reader), ()), {}
        for key, source in records.SOURCES.scan(reader):
            refs = records.LEDGERS.one(reader, key).refs
            reading = enrolled(registry_of(reader), assess(source, policy), policy.schema)
            for (name, kind), named in reading.naming.named.items():
                found[source.id, name, kind] = refs[named.ref]
        return found

    return index._backend.read(work)


def resolved(documents, embed):
    """Import (id, text, mentions). Yield the entities at ingest, and then after `resolve`."""
    with EvidenceGraphIndex(property_graph_store=":memory:", embed_model=embed) as index:
        index.import_records(
            {"id": id_, "text": text, "entities": [{"name": n, "type": t} for n, t in mentions]}
            for id_, text, mentions in documents
        )
        yield "at ingest", entities_of(index)
        index.resolve()
        yield "after resolve", entities_of(index)


def pairwise(groups):
    """Score lists of (true cluster, found cluster). Pairs count within a list."""

    def pairs(values):
        return sum(count * (count - 1) // 2 for count in Counter(values).values())

    right = sum(pairs(group) for group in groups)
    true, found = (sum(pairs(item[at] for item in group) for group in groups) for at in (0, 1))
    return f"P {right / max(1, found):.3f}, R {right / true:.3f}"


def spaced(name):
    return " ".join(name.split())


def rows_of(file):
    with file.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def patstat(data, embed):
    clusters = {
        row["person_name"]: row["leuven_id"]
        for row in rows_of(data / "names/patstat_reference.csv")
    }
    documents = [(str(n), name, [(name, "ORGANIZATION")]) for n, name in enumerate(clusters)]
    for stage, found in resolved(documents, embed):
        group = [
            (clusters[name], found[id_, spaced(name), "ORGANIZATION"]) for id_, name, _ in documents
        ]
        print(f"| patstat, {len(clusters):,} names | {stage} | {pairwise([group])} |")


def redocred(data, embed):
    """Only the text and the names with their types are given: no aliases and no relations."""
    documents, clusters = [], defaultdict(dict)
    for number, document in enumerate(json.loads((data / "redocred/dev_revised.json").read_text())):
        for cluster, mentions in enumerate(document["vertexSet"]):
            for mention in (m for m in mentions if m["type"] in TYPES):
                clusters[str(number)].setdefault(
                    spaced(mention["name"]), (TYPES[mention["type"]], cluster)
                )
        text = " ".join(word for words in document["sents"] for word in words)
        documents.append(
            (str(number), text, [(n, kind) for n, (kind, _) in clusters[str(number)].items()])
        )
    for stage, found in resolved(documents, embed):
        groups = [
            [(cluster, found[id_, name, kind]) for name, (kind, cluster) in own.items()]
            for id_, own in clusters.items()
        ]
        print(f"| Re-DocRED, {len(documents)} documents | {stage} | {pairwise(groups)} |")


def cases(data, embed):
    rows = rows_of(data / "names/cases.csv")
    pairs = [
        [
            (spaced(row[side]), CASE_TYPES.get(row["schema"], "ORGANIZATION"))
            for side in ("name1", "name2")
        ]
        for row in rows
    ]
    ids = {mention: str(n) for n, mention in enumerate(dict.fromkeys(m for p in pairs for m in p))}
    for stage, found in resolved([(id_, m[0], [m]) for m, id_ in ids.items()], embed):
        merged, total = Counter(), Counter()
        for row, pair in zip(rows, pairs, strict=True):
            total[row["is_match"]] += 1
            merged[row["is_match"]] += len({found[ids[m], *m] for m in pair}) == 1
        shares = (
            f"{merged[key]} of {total[key]} {what} ({merged[key] / total[key]:.1%})"
            for key, what in (("false", "non-matches"), ("true", "matches"))
        )
        print(f"| cases | {stage} | {', '.join(shares)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--embed", default="local")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    for measure in (patstat, redocred, cases):
        measure(options.data, options.embed)
