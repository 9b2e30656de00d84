"""Puts claims of overruling to the legal rules, on every fitting sentence of real opinions.

    python benchmarks/overruling.py DATA

DATA holds scotus/pdf/. See docs/benchmarks.md.
"""

import argparse
import io
import json
import logging
import re
from pathlib import Path

from kg_llamaindex import EvidenceGraphIndex
from kg_llamaindex.documents.files import read_files
from kg_llamaindex.documents.sentences import sentence_spans

ALLEYNE, HARRIS = "Alleyne v. United States", "Harris v. United States"
TRIALS = [
    ("11-9335_b8cf.pdf", ALLEYNE, HARRIS, r"(?=.*Harris).*[Oo]verrul"),
    ("11-9335_b8cf.pdf", ALLEYNE, HARRIS, r".*overruled \S+ objection"),
    ("07-1529.pdf", "Montejo v. Louisiana", "Michigan v. Jackson", r"(?=.*Jackson).*[Oo]verrul"),
    (
        "13-720.pdf",
        "Kimble v. Marvel",
        "Brulotte v. Thys Co.",
        r".*([Oo]verrul|[Oo]verturn|[Rr]evers)",
    ),
]


def trial(file, source, target, pattern):
    [document] = read_files([file.resolve()])
    sentences = [document.text[start:end] for start, end in sentence_spans(document.text)]
    quotes = list(dict.fromkeys(text for text in sentences if re.match(pattern, text)))
    claim = {"source": 0, "type": "OVERRULES_CASE", "target": 1, "confidence": 0.99}
    record = {
        "id": file.name,
        "text": document.text,
        "entities": [{"name": name, "type": "CASE_CITATION"} for name in (source, target)],
        "relations": [claim | {"evidence": quote} for quote in quotes],
    }
    index = EvidenceGraphIndex(property_graph_store=":memory:", schema="legal", embed_model="none")
    report = index.import_records([record])
    index.export(exported := io.BytesIO())
    kept = report.claims - report.rejected.total()
    print(f"\n{source} overrules {target}: {kept} of {len(quotes)} kept; {dict(report.rejected)}")
    for row in map(json.loads, exported.getvalue().splitlines()):
        for item in row.get("evidence", ()):
            print(f"  {'doubted' if item.get('flags') else 'kept'}: {item['text'][:300]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    logging.disable(logging.WARNING)
    for name, *rest in TRIALS:
        trial(data / "scotus" / "pdf" / name, *rest)
