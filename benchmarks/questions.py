"""Measures the share of a question's answers that `kg context` shows, on Re-DocRED's gold graph.

    python benchmarks/questions.py DATA QUESTIONS.jsonl [--store FILE]

Each line has a `question`, and `answers`: for each, the names that count for it.
"""

import argparse
import json
import logging
from collections import defaultdict
from pathlib import Path
from statistics import mean

from kg_llamaindex import EvidenceGraphIndex


def records(data):
    """An entity is its longest mention, with the others as aliases."""
    relations = json.loads((data / "redocred/rel_info.json").read_text())
    for number, document in enumerate(json.loads((data / "redocred/dev_revised.json").read_text())):
        sentences = [" ".join(words) for words in document["sents"]]
        entities = []
        for mentions in document["vertexSet"]:
            name, *aliases = sorted({m["name"] for m in mentions}, key=lambda n: (-len(n), n))
            entities.append({"name": name, "type": mentions[0]["type"], "aliases": aliases})
        facts = [
            {
                "source": f["h"],
                "type": relations[f["r"]],
                "target": f["t"],
                "evidence": [sentences[at] for at in f["evidence"]],
            }
            for f in document["labels"]
            if f["evidence"]
        ]
        own = {
            "id": str(number),
            "text": " ".join(sentences),
            "metadata": {"title": document["title"]},
        }
        yield own | {"entities": entities, "relations": facts}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--store", default=":memory:")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    index = EvidenceGraphIndex(
        property_graph_store=options.store, schema="open", embed_model="local"
    )
    index.import_records(records(options.data))
    shares, longest = defaultdict(list), 0
    for item in map(json.loads, options.questions.read_text(encoding="utf-8").splitlines()):
        if not item["answers"]:
            continue
        text = index.context(item["question"])["text"]
        found = [any(name.lower() in text.lower() for name in own) for own in item["answers"]]
        longest = max(longest, len(text))
        for kind in (item["kind"], "all"):
            shares[kind].append(mean(found))
    for kind, own in sorted(shares.items()):
        print(f"{kind}: {mean(own):.1%} of the answers, and all for {own.count(1)} of {len(own)}")
    print(f"The longest context has {longest:,} characters.")
