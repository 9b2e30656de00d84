"""Reads Text2KGBench: its sentences with their gold facts, and its ontologies as schemas."""

import json
from collections import defaultdict

from kg_llamaindex import GraphSchema
from kg_llamaindex.schema.spelling import upper_snake

OTHER = "MISCELLANEOUS"
"""LlamaIndex's own type for what fits no other. The ontologies have none for dates or numbers."""


def read_lines(*files):
    lines = (line for file in files for line in file.read_text().splitlines())
    return {item["id"]: item for item in map(json.loads, filter(str.strip, lines))}


def schema_of(file):
    """Convert an ontology mechanically: no description, template or cue is written for it.

    An end whose concept is not listed takes any type. The patterns, which only `strict` reads, are
    all those that the ends allow.
    """
    ontology = json.loads(file.read_text())
    types = {concept["qid"]: upper_snake(concept["label"]) for concept in ontology["concepts"]}
    entities = dict.fromkeys(types.values(), "") | {OTHER: "A date, a number or anything else"}
    ends = defaultdict(lambda: {"source": set(), "target": set()})
    for relation in ontology["relations"]:
        for end, key in (("source", "domain"), ("target", "range")):
            ends[upper_snake(relation["label"])][end].add(types.get(relation[key]))
    relations = {
        name: {end: [] if None in kinds else sorted(kinds) for end, kinds in own.items()}
        for name, own in ends.items()
    }
    patterns = [
        (source, name, target)
        for name, own in relations.items()
        for source in own["source"] or entities
        for target in own["target"] or entities
    ]
    rules = [rule.name for rule in GraphSchema.load("general").rules]
    return GraphSchema(
        name=file.stem, entities=entities, relations=relations, patterns=patterns, rules=rules
    )


def gold_records(sentences):
    return [
        {
            "id": id_,
            "text": item["sent"],
            "relations": [
                {"source": t["sub"], "type": t["rel"], "target": t["obj"]} for t in item["triples"]
            ],
        }
        for id_, item in sentences.items()
    ]
