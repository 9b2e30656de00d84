"""Gets the scores that the verify rule reads."""

from msgspec.structs import replace

from kg_llamaindex.claims import Chunk, Claim, Extraction, Source
from kg_llamaindex.derivation.rules.judge import candidate_of
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.extraction.scored import weighing
from kg_llamaindex.extraction.screening import screen
from kg_llamaindex.providers.requests import Ask, Reply, Request
from kg_llamaindex.schema.graph_schema import GraphSchema


def questions(source: Source, chunk: Chunk, schema: GraphSchema) -> dict[int, Request]:
    """Return the question for each sound claim that has no score yet, by its position."""
    if not schema.rule("verify"):
        return {}
    screened = screen(chunk.extraction, schema)
    asked = {}
    for position, claim in enumerate(screened.claims):
        if not claim.defect and claim.verified is None:
            candidate = candidate_of(source, chunk, claim, screened.mentions)
            first, second = candidate.source, candidate.target
            relation = schema.relation(claim.type)
            # The endpoint rule will turn such a claim round, so ask about it that way.
            if not relation.allows(first.type, second.type):
                first, second = second, first
            evidence = candidate.evidence or source.text[chunk.start : chunk.end]
            asked[position] = weighing(
                evidence, schema.statement(first.name, claim.type, second.name)
            )
    return asked


def verified(source: Source, chunk: Chunk, schema: GraphSchema, ask: Ask) -> Extraction:
    """Return the chunk's extraction with a score on each sound claim."""
    claims: list[Claim] = list(chunk.extraction.claims)
    failure = chunk.extraction.failure
    for position, request in questions(source, chunk, schema).items():
        try:
            score = ask(request, Reply.probability_of_yes)
        except ReplyError as error:
            failure = f"Verification failed. {error}"
            break
        claims[position] = replace(claims[position], verified=score)
    return replace(chunk.extraction, claims=tuple(claims), failure=failure)
