"""Runs a live comparison on Text2KGBench's Wikidata "unseen" sentences.

    python benchmarks/comparison.py DATA [--llm SPEC] [--store FILE]

The store keeps each reply, so a run that is stopped carries on. See docs/benchmarks.md.
"""

import argparse
import logging
from collections import Counter, defaultdict
from pathlib import Path

from text2kgbench import gold_records, read_lines, schema_of

from kg_llamaindex import Configuration, EvidenceGraphIndex
from kg_llamaindex.evaluation.gold import read_gold
from kg_llamaindex.evaluation.verdicts import fact_of

STOCK_LIMIT = 2
"""Each sentence has one gold fact, and a small model writes as many as stock allows it."""


def compare(ontology, gold, options):
    schema = schema_of(ontology)
    limited = schema.replace(max_relations_per_chunk=STOCK_LIMIT)
    stock = [Configuration(name, validation=name, schema=limited) for name in ("strict", "loose")]
    with EvidenceGraphIndex.from_existing(
        options.store,
        namespace=ontology.stem.removesuffix("_ontology"),
        schema=schema,
        llm=options.llm,
        embed_model="none",
    ) as index:
        index.import_records(record | {"relations": []} for record in gold)
        return index.compare(stock, live=True, gold=gold)


def recorded(replies, gold, schema):
    """Count the recorded triples as a comparison counts its own."""
    counts = Counter()
    for id_, facts in read_gold(enumerate(gold), schema).items():
        said = {fact_of(*triple, schema) for triple in replies[id_]["triples"]}
        counts.update(right=len(said & facts.keys()), predicted=len(said), expected=len(facts))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--llm", default="local")
    parser.add_argument("--store", default="comparison.db")
    parser.add_argument("--reports", type=Path, help="a folder for each ontology's report")
    options = parser.parse_args()
    logging.disable(logging.ERROR)
    root = options.data / "text2kgbench" / "wikidata_tekgen"
    sentences = (root / "unseen_sentences" / "ground_truth").iterdir
    replies = read_lines(*(root / "baselines/Vicuna-13B/unseen/llm_responses").iterdir())
    totals, each = defaultdict(Counter), defaultdict(list)
    for ontology, file in zip(
        sorted((root / "ontologies").iterdir()), sorted(sentences()), strict=True
    ):
        gold = gold_records(read_lines(file))
        result = compare(ontology, gold, options)
        if options.reports:
            (options.reports / f"{ontology.stem}.html").write_text(result.to_html(), "utf-8")
        counted = {"Vicuna-13B, recorded": recorded(replies, gold, schema_of(ontology))}
        for name, column in result.to_dict()["configurations"].items():
            facts = {key: column["gold"][key] for key in ("right", "predicted", "expected")}
            counted[name] = facts | column["spent"] | {"failed": column["failed_chunks"]}
        for name, counts in counted.items():
            totals[name].update(counts)
            each[name].append(f"{f1(counts):.2f}")
    print(
        "| | right / predicted | P | R | F1 | F1 by ontology | tokens in / out | seconds | failed |"
    )
    for name, n in totals.items():
        scores = n["right"] / max(1, n["predicted"]), n["right"] / n["expected"], f1(n)
        cells = [name, f"{n['right']} / {n['predicted']}", *(f"{score:.3f}" for score in scores)]
        cells += [", ".join(each[name]), f"{n['input_tokens']:,} / {n['output_tokens']:,}"]
        print("|", " | ".join([*cells, f"{n['seconds']:.0f}", str(n["failed"])]), "|")


def f1(counts):
    return 2 * counts["right"] / (counts["predicted"] + counts["expected"])


if __name__ == "__main__":
    main()
