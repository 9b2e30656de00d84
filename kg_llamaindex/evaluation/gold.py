"""Scores kept facts against gold ones, document by document. Every prediction counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kg_llamaindex.documents.storable import MAX_DOCUMENT_LENGTH
from kg_llamaindex.errors import InputError
from kg_llamaindex.evaluation.intervals import interval, resampled_sums
from kg_llamaindex.evaluation.verdicts import Fact, Verdict, fact_in, fact_of
from kg_llamaindex.extraction.items import read_mention
from kg_llamaindex.grounding.words import fold
from kg_llamaindex.ingestion.imports import imported_source
from kg_llamaindex.schema.graph_schema import GraphSchema

Gold = dict[str, dict[Fact, Fact]]
"""For each document, every accepted way to state a fact, with the first way."""

Placed = Iterable[tuple[str, Any]]
"""Records, each with its place for messages."""


def read_gold(records: Placed, schema: GraphSchema) -> Gold:
    """Read records in the import format. Their text is not needed."""
    gold: Gold = {}
    for place, record in records:
        try:
            source = imported_source(_completed(record), MAX_DOCUMENT_LENGTH)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        known = gold.setdefault(source.id, {})
        for said in (chunk.extraction for chunk in source.chunks):
            for claim in said.claims:
                if claim.defect:
                    raise InputError(f"{place}: {claim.defect.reason} Correct the gold fact.")
                ends = (said.mentions[int(end)] for end in (claim.source, claim.target))
                pairs = product(*((end.name, *end.aliases) for end in ends))
                ways = [fact_of(one, claim.type, other, schema) for one, other in pairs]
                known |= dict.fromkeys(ways, known.get(ways[0], ways[0]))
    if not any(gold.values()):
        raise InputError("The gold data has no facts. Give each record its 'relations'.")
    return gold


def _completed(record: Any) -> Any:
    """Give a record no text, and an entity for each end, as it may list only those with aliases."""
    if not isinstance(record, Mapping):
        return record
    given = {str(key).strip().lower(): value for key, value in record.items()} | {"text": ""}
    entities, relations = given.get("entities"), given.get("relations")
    if entities and isinstance(entities, list) and isinstance(relations, list):
        listed = [read_mention(entity, needs_type=False) for entity in entities]
        forms = {fold(form) for mention in listed for form in (mention.name, *mention.aliases)}
        ends = (
            item.get(end)
            for item in relations
            if isinstance(item, Mapping)
            for end in ("source", "target")
        )
        named = (
            end
            for end in ends
            if isinstance(end, str) and (not end.isdecimal() or int(end[:9]) >= len(entities))
        )
        given["entities"] = [*entities, *(end for end in named if fold(end) not in forms)]
    return given


class Score:
    """One configuration's facts in the gold documents."""

    def __init__(self, verdicts: Sequence[Verdict], gold: Gold, schema: GraphSchema) -> None:
        kept: dict[str, set[Fact]] = defaultdict(set)
        removed: dict[tuple[str, Fact], str] = {}
        for verdict in (v for v in verdicts if v.claim.document in gold):
            document, fact = verdict.claim.document, fact_in(verdict.claim, schema)
            fact = gold[document].get(fact, fact)
            if verdict.objection:
                removed.setdefault((document, fact), verdict.rule or str(verdict.objection.code))
            else:
                kept[document].add(fact)
        self._removed = Counter(
            (cause, fact in gold[document])
            for (document, fact), cause in removed.items()
            if fact not in kept[document]
        )
        self.counts = [
            (len(kept[document] & known.keys()), len(kept[document]), len(set(known.values())))
            for document, known in sorted(gold.items())
        ]
        self.samples = scores_of(self.counts)

    def to_dict(self, default: "Score") -> dict[str, Any]:
        """Return the scores, the lead in F1 over `default`, and what each rule or code removed."""
        right, predicted, expected = map(sum, zip(*self.counts, strict=True))
        removed = self._removed
        causes = sorted(
            {c for c, _ in removed}, key=lambda c: (-removed[c, True] - removed[c, False], c)
        )
        return {
            "right": right,
            "predicted": predicted,
            "expected": expected,
            **{name: interval(values) for name, values in self.samples.items()},
            "f1_lead": interval(self.samples["f1"] - default.samples["f1"]),
            "removed": {c: {"right": removed[c, True], "wrong": removed[c, False]} for c in causes},
        }


def scores_of(counts: Sequence[tuple[int, int, int]]) -> dict[str, NDArray[Any]]:
    """Resample micro-averaged scores from each document's right, predicted and expected facts."""
    right, predicted, expected = resampled_sums(counts).T
    return {
        "precision": right / np.maximum(predicted, 1),
        "recall": right / np.maximum(expected, 1),
        "f1": 2 * right / np.maximum(predicted + expected, 1),
    }
