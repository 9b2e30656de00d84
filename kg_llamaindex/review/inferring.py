"""Has a model propose the relations that only several documents together show."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from kg_llamaindex.claims import Evidence
from kg_llamaindex.extraction.scored import weighing
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.providers.requests import Ask, weighed
from kg_llamaindex.query.room import windows
from kg_llamaindex.review.dossiers import Dossier, Neighbour
from kg_llamaindex.review.excerpts import flat
from kg_llamaindex.review.questions import Questions, Skip
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage.contract import Backend
from kg_llamaindex.storage.elements import EdgeId, document_key
from kg_llamaindex.storage.records import Inference

CONFIRMED = 0.9
"""The P(yes) at which a model, asked again, must hold that the quotes say what it proposed."""
_MOST_NEIGHBOURS = 30


@dataclass(frozen=True)
class Inferrer:
    """Works on the quotes about one entity."""

    backend: Backend
    schema: GraphSchema
    ask: Ask
    dossier: Dossier

    def inferences(self, questions: Questions, skip: Skip) -> Iterator[Inference]:
        """Yield the proposals that are new, well formed and confirmed."""
        by_document: dict[str, list[Evidence]] = {}
        for quote in self.dossier.quotes if len(self.dossier.neighbours) > 1 else ():
            by_document.setdefault(quote.document, []).append(quote)
        # Taking the documents in turn gives each window several of them.
        mixed = [quote for row in zip_longest(*by_document.values()) for quote in row if quote]
        for run in windows([quote.text for quote in mixed], questions.room):
            quotes = [mixed[at] for at in run]
            numbers = {d: n for n, d in enumerate(dict.fromkeys(q.document for q in quotes), 1)}
            text = " ".join(quote.text for quote in quotes)
            near = [
                one
                for one in self.dossier.neighbours
                if any(find_name(text, form) for form in one.entity.forms)
            ][:_MOST_NEIGHBOURS]
            if len(numbers) < 2 or len(near) < 2:
                continue
            shown = [f"(document {numbers[q.document]}) {flat(q.text)}" for q in quotes]
            for one, kind, other, cited in questions.propose([n.entity.id for n in near], shown):
                found = self._claim(near[one], kind, near[other], [quotes[at] for at in cited])
                if isinstance(found, Inference):
                    yield found
                else:
                    skip(f"{near[one].entity.name} {kind} {near[other].entity.name} {found}")

    def _claim(
        self, source: Neighbour, kind: str, target: Neighbour, quotes: list[Evidence]
    ) -> Inference | str:
        """Return a proposal as a claim, or say why it is none."""
        schema, documents = self.schema, sorted({document_key(q.document) for q in quotes})
        if len(documents) < 2:
            return "does not quote several documents."
        first, second = (
            next((d for d in documents if d in end.anchors), None) for end in (source, target)
        )
        if not first or not second or source is target:
            return "does not quote a document for each of two ends."
        label, keys = schema.stored_relation(kind) or kind, (source.entity.key, target.entity.key)
        ways = [EdgeId(keys[0], label, keys[1]), EdgeId(keys[1], label, keys[0])]
        if self.backend.read(lambda reader: reader.edges(ways)):
            return "is an edge already."
        (one_ref, one), (other_ref, other) = source.anchors[first], target.anchors[second]
        kind, text = schema.relation_type(kind) or kind, "\n".join(quote.text for quote in quotes)
        question = weighing(text, schema.statement(one.name, kind, other.name))
        chance, model = self.ask(question, weighed)
        if chance < CONFIRMED:
            return f"was not confirmed: P(yes) is {chance}."
        return Inference(
            versions={document: self.dossier.versions[document] for document in documents},
            ends=(one, other),
            anchors=((first, one_ref), (second, other_ref)),
            link={d: self.dossier.neighbours[0].anchors[d][0] for d in documents},
            type=kind,
            quotes=tuple(quotes),
            confidence=chance,
            model=model,
        )
