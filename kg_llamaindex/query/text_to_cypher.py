"""Has a model write a Cypher query, and runs it confined."""

import re
from collections.abc import Callable

from kg_llamaindex.errors import InputError
from kg_llamaindex.providers.requests import Ask, Message, Request
from kg_llamaindex.query.searching import checked_question
from kg_llamaindex.results import CypherResult
from kg_llamaindex.storage.neo4j.confinement import RefusedQueryError

_INSTRUCTIONS = """Write one read-only Cypher query that answers the question.
Reply with the query alone. Use no CALL and no plugin. Find entities by their name property.
Follow each arrow's direction. Return names and, where it helps, the relationship's quote.
Give each relationship a type, or the pattern will also pass through chunks.

{schema}"""
_FENCED = re.compile(r"```(?:cypher)?(.*?)(?:```|$)", re.DOTALL | re.IGNORECASE)


def answer_with_cypher(
    question: str, schema: str, ask: Ask, run: Callable[[str], CypherResult]
) -> CypherResult:
    """Return the query and its rows. A query that is refused gets one attempt at repair."""
    question = checked_question(question)
    messages: list[Message] = [("system", _INSTRUCTIONS.format(schema=schema)), ("user", question)]

    def write() -> str:
        text = ask(Request(tuple(messages), max_tokens=400), lambda reply: reply.text)
        return (found[1] if (found := _FENCED.search(text)) else text).strip()

    query = write()
    try:
        return run(query)
    except RefusedQueryError as error:
        messages += [("assistant", query), ("user", f"{error} Write a corrected query.")]
    query = write()
    try:
        return run(query)
    except RefusedQueryError as error:
        raise InputError(
            f"{error} That was the model's second try: {query!r}. Rephrase the question, write the "
            "query yourself, or use a stronger model."
        ) from None
