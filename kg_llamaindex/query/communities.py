"""Answers questions about the whole corpus from summaries of its Leiden communities."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from kg_llamaindex.derivation import summaries
from kg_llamaindex.errors import MissingExtraError, ReadOnlyError, ReplyError
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Reply, Request
from kg_llamaindex.providers.usage import count_tokens
from kg_llamaindex.query.citations import Citation
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import Edge, EdgeId
from kg_llamaindex.storage.lookup import ends_of
from kg_llamaindex.storage.records import SUMMARIES, Summary, encode, settings_of

logger = logging.getLogger(__name__)

MAX_FACTS = 40
"""The best-attested facts of a community that its summary is made from."""

_TOKENS_FOR_A_COMMUNITY = 220
_SUMMARY_TOKENS = 110
_TASK = "In two sentences, say what these facts are about. Use nothing but the facts."


class Community(NamedTuple):
    """Entities that belong together, with their leading edges and those stated as sentences."""

    members: tuple[str, ...]
    edges: list[Edge]
    statements: list[str]


def find_communities(reader: Reader) -> list[Community]:
    """Partition the graph, largest community first. The same graph gives the same partition."""
    try:
        from graspologic_native import leiden
    except ModuleNotFoundError:
        raise MissingExtraError("A question about the whole corpus", "global") from None
    sources = {edge.id: edge.sources for edge in reader.all_edges()}
    weights: Counter[tuple[str, str]] = Counter()
    for edge, count in sources.items():
        weights[min(edge.source, edge.target), max(edge.source, edge.target)] += count
    if not weights:
        return []
    _, part = leiden(
        [(*pair, float(n)) for pair, n in sorted(weights.items())], seed=1, iterations=2
    )
    inside: dict[int, list[EdgeId]] = defaultdict(list)
    members: dict[int, list[str]] = defaultdict(list)
    degrees = Counter(key for edge in sources for key in (edge.source, edge.target))
    for key, number in sorted(part.items()):
        members[number].append(key)
    for edge in sorted(
        sources, key=lambda e: (-sources[e], -degrees[e.source] - degrees[e.target], e)
    ):
        if part[edge.source] == part[edge.target]:
            inside[part[edge.source]].append(edge)
    chosen = [edge for edges in inside.values() for edge in edges[:MAX_FACTS]]
    stored, ends, schema = reader.edges(chosen), ends_of(reader, chosen), settings_of(reader).schema
    found = []
    for number, edges in inside.items():
        best = edges[:MAX_FACTS]
        said = [schema.statement(ends[e.source].name, e.type, ends[e.target].name) for e in best]
        found.append(Community(tuple(members[number]), [stored[edge] for edge in best], said))
    return sorted(found, key=lambda community: (-len(community.members), community.members))


class Overview:
    """Gathers summaries, and the quotes behind them, for `CitedQueryEngine`."""

    def __init__(self, backend: Backend, chat: Chat, workers: int) -> None:
        self._backend, self._chat, self._workers = backend, chat, workers

    def __call__(
        self, query: QueryBundle, room: int
    ) -> tuple[list[NodeWithScore], list[Citation], str]:
        """Cover as many communities as fit: those with the question's words, then the largest."""
        everything, asked = self._backend.read(find_communities), set(terms(query.query_str))
        ranked = sorted(
            everything, key=lambda c: -len(asked.intersection(terms(" ".join(c.statements))))
        )
        chosen = ranked[: max(1, room // _TOKENS_FOR_A_COMMUNITY)]
        if len(chosen) < len(everything):
            logger.warning(
                "The answer draws on %d of %d communities.", len(chosen), len(everything)
            )
        with ThreadPoolExecutor(self._workers) as pool:
            texts = list(pool.map(lambda community: self._summary(community, room), chosen))
        nodes, quotes, background = [], list[Citation](), ""
        for community, text in zip(chosen, texts, strict=True):
            share = room // len(chosen)
            shown = text if count_tokens(text) <= share // 2 else text[: share * 3 // 2]
            background += f"Theme: {shown}\n"
            quotes += _quotes(community, asked, share - count_tokens(shown) - 4, quotes)
            node = TextNode(text=text, metadata={"entities": len(community.members)})
            nodes.append(NodeWithScore(node=node))
        return nodes, quotes, background and f"{background}\n"

    def _summary(self, community: Community, room: int) -> str:
        lines: list[str] = []
        for statement in community.statements:
            room -= count_tokens(statement) + 2
            lines += [f"{statement}."] * (room > 0 or not lines)
        request = Request((("user", "\n".join([*lines, "", _TASK])),), max_tokens=_SUMMARY_TOKENS)
        keys = [digest(asked, encode(community.members)) for asked in self._chat.keys(request)]
        if held := self._backend.peek(lambda reader: SUMMARIES.get(reader, keys)):
            return next(held[key].text for key in keys if key in held)
        summary = Summary(self._chat.asker()(request, _text), community.members)
        with suppress(ReadOnlyError):
            self._backend.write(lambda w: summaries.keep(w, keys[0], summary, community.edges))
        return summary.text


def _quotes(
    community: Community, asked: set[str], room: int, earlier: Sequence[Citation]
) -> list[Citation]:
    taken = {(quote.document, quote.start, quote.end) for quote in earlier}
    leads = [edge.lead for edge in community.edges if edge.lead.text]
    found: list[Citation] = []
    for lead in sorted(leads, key=lambda lead: -len(asked.intersection(terms(lead.text)))):
        place, cost = (lead.document, lead.start, lead.end), count_tokens(lead.text) + 9
        if place not in taken and cost <= room:
            taken.add(place)
            room -= cost
            found.append(Citation(len(earlier) + len(found) + 1, *place, lead.text, lead.page))
    return found


def _text(reply: Reply) -> str:
    if not (text := " ".join(reply.text.split())):
        raise ReplyError("The model's summary was empty. Ask again, or use another model.")
    return text
