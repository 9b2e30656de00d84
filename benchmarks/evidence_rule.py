"""Measures the evidence rule on recorded model replies and on gold facts.

    python benchmarks/evidence_rule.py DATA

DATA holds text2kgbench/, text2kgbench-2024/ and redocred/. See docs/benchmarks.md.
"""

import argparse
import io
import json
import logging
import re
from collections import defaultdict
from pathlib import Path

from text2kgbench import read_lines

from kg_llamaindex import EvidenceGraphIndex, GraphSchema

SCHEMA = GraphSchema(name="evidence", rules=["no_self_loops", "evidence"])
MODELS = {
    "Vicuna-13B": ("text2kgbench", "Vicuna-13B"),
    "GPT-4o": ("text2kgbench-2024", "OpenAI-GPT-4o"),
    "Qwen2.5-32B": ("text2kgbench-2024", "Qwen2_5-32B-Instruct-Q4KM"),
}


def kept_claims(records):
    """Import the records. Return the numbers of the claims that became evidence, by document."""
    for record in records:
        for number, relation in enumerate(record["relations"]):
            relation[f"claim {number}"] = True
    index = EvidenceGraphIndex(property_graph_store=":memory:", schema=SCHEMA, embed_model="none")
    report = index.import_records(records)
    assert report.ok, report.failures
    index.export(file := io.BytesIO())
    kept = defaultdict(set)
    for row in map(json.loads, file.getvalue().splitlines()):
        for item in row.get("evidence", ()):
            kept[item["document"]].update(int(key.split()[1]) for key in item["properties"])
    return kept


def comparable(triple):
    return tuple(re.sub(r"[\s_\"']", "", str(part).lower()) for part in triple)


def scores(predicted, gold):
    """Return precision, recall and F1 over every prediction, micro-averaged."""
    right = sum(len(predicted.get(id_, set()) & facts) for id_, facts in gold.items())
    precision, recall = (
        right / sum(map(len, predicted.values())),
        right / sum(map(len, gold.values())),
    )
    return f"{precision:.3f} / {recall:.3f} / {2 * precision * recall / (precision + recall):.3f}"


def load_text2kg(data, folder, model):
    root = data / folder / "dbpedia_webnlg"
    sentences = read_lines(*sorted((root / "ground_truth").iterdir()))
    replies = read_lines(*sorted((root / "baselines" / model / "llm_responses").iterdir()))
    gold = {
        id_: {comparable((t["sub"], t["rel"], t["obj"])) for t in item["triples"]}
        for id_, item in sentences.items()
    }
    said = {id_: reply["triples"] for id_, reply in replies.items() if id_ in gold}
    records = [
        {
            "id": id_,
            "text": sentences[id_]["sent"],
            "relations": [
                dict(zip(("source", "type", "target"), t, strict=False)) for t in triples
            ],
        }
        for id_, triples in said.items()
    ]
    return gold, said, records


def text2kg(data, name):
    gold, said, records = load_text2kg(data, *MODELS[name])
    kept = kept_claims(records)
    everything = {id_: set(map(comparable, triples)) for id_, triples in said.items()}
    filtered = {id_: {comparable(said[id_][number]) for number in kept[id_]} for id_ in said}
    print(f"| {name} | {scores(everything, gold)} | {scores(filtered, gold)} |")


def load_redocred(data):
    """An entity is its first mention, with the others as aliases. Titles are not given."""
    records = []
    for number, document in enumerate(json.loads((data / "redocred/dev_revised.json").read_text())):
        sentences = [" ".join(words) for words in document["sents"]]
        entities = [
            {"name": first["name"], "type": first["type"], "aliases": [m["name"] for m in others]}
            for first, *others in document["vertexSet"]
        ]
        relations = [
            {
                "source": f["h"],
                "type": f["r"],
                "target": f["t"],
                "evidence": [sentences[at] for at in f["evidence"]],
            }
            for f in document["labels"]
            if f["evidence"]
        ]
        records.append(
            {
                "id": str(number),
                "text": " ".join(sentences),
                "entities": entities,
                "relations": relations,
            }
        )
    return records


def redocred(data):
    def report(label, records):
        kept = sum(map(len, kept_claims(records).values()))
        total = sum(len(record["relations"]) for record in records)
        print(f"Re-DocRED, {label}: {kept:,} of {total:,} kept ({kept / total:.1%})")

    report("gold evidence", load_redocred(data))
    bare = load_redocred(data)
    for record in bare:
        record["entities"] = [entity | {"aliases": []} for entity in record["entities"]]
    report("gold evidence, no aliases given", bare)
    # A rule that kept everything would do well above, so also cite the wrong sentence.
    wrong, documents = (
        load_redocred(data),
        json.loads((data / "redocred/dev_revised.json").read_text()),
    )
    for record, document in zip(wrong, documents, strict=True):
        relations = []
        for relation in record["relations"]:
            ends = (document["vertexSet"][relation[end]] for end in ("source", "target"))
            named = {mention["sent_id"] for mentions in ends for mention in mentions}
            others = [words for at, words in enumerate(document["sents"]) if at not in named]
            relations += [relation | {"evidence": " ".join(words)} for words in others[-1:]]
        record["relations"] = relations
    report("a sentence that mentions neither end", wrong)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    logging.disable(logging.WARNING)
    print("| model | unfiltered P / R / F1 | filtered |\n| --- | --- | --- |")
    for model in MODELS:
        text2kg(folder, model)
    redocred(folder)
