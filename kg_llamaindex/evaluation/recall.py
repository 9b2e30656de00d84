"""Whether the stored graph helps to find the documents that answer some questions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from kg_llamaindex.errors import InputError
from kg_llamaindex.evaluation.gold import Placed
from kg_llamaindex.evaluation.intervals import interval, resampled_sums
from kg_llamaindex.query.bridging import CANDIDATES, search
from kg_llamaindex.query.filters import Filters
from kg_llamaindex.query.relevance import Relevance, best_first
from kg_llamaindex.query.searching import checked_question
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.vectors import Vector

GRAPH, NO_GRAPH = "graph", "without the graph"

Question = tuple[str, list[str]]


def read_questions(records: Placed) -> list[Question]:
    """Read each question with the ids of the documents that answer it."""
    questions = []
    for place, record in records:
        pairs = record.items() if isinstance(record, Mapping) else ()
        given = {str(key).strip().lower(): value for key, value in pairs}
        question, ids = given.get("question"), given.get("documents")
        ids = [ids] if isinstance(ids, str | int) else ids
        if (
            not isinstance(question, str)
            or not question.strip()
            or not ids
            or not isinstance(ids, list)
        ):
            raise InputError(f'{place}: expected {{"question": "...", "documents": ["ID", ...]}}.')
        questions.append((checked_question(question), list(map(str, ids))))
    if not questions:
        raise InputError("There are no questions. Give at least one.")
    return questions


def retrieval_recall(
    backend: Backend,
    questions: Sequence[Question],
    embed: Callable[[str], Vector | None],
    top_k: int,
) -> dict[str, Any]:
    """Return each method's share of the documents among its best passages, and the graph's lead."""
    rows = []
    for question, wanted in questions:
        rank = partial(_ranked, question=question, vector=embed(question), top_k=top_k)
        found = backend.read(rank)
        rows.append({m: len(set(ids) & set(wanted)) / len(set(wanted)) for m, ids in found.items()})
    means = resampled_sums([list(row.values()) for row in rows]).T / len(rows)
    methods = {
        name: {"recall": interval(own), "graph_lead": interval(means[0] - own)}
        for name, own in zip(rows[0], means, strict=True)
    }
    return {"questions": len(rows), "top_k": top_k, "methods": methods}


def _ranked(
    reader: Reader, question: str, vector: Vector | None, top_k: int
) -> dict[str, list[str]]:
    found = {}
    for name in (GRAPH, NO_GRAPH):
        hits = search(reader, question, vector, top_k, Filters(), bridged=name == GRAPH)
        found[name] = [hit.passage.document for hit in hits]
    words = Relevance(reader, question, None, Filters())
    words.gather(max(CANDIDATES, top_k))
    best = best_first({key: sum(shares) for key, shares in words.shares.items()})[:top_k]
    found["BM25"] = [words.passages[key].document for key in best]
    if vector is not None:
        nearest = reader.passages([key for key, _ in reader.nearest("passage", vector, top_k)])
        found["dense"] = [passage.document for passage in nearest.values()]
    return found
