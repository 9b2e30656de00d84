"""Answers questions about the whole corpus from summaries of its Leiden communities."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import zip_longest
from typing import NamedTuple

from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from kg_llamaindex.batching import batches
from kg_llamaindex.derivation import summaries
from kg_llamaindex.derivation.curated import PENDING_REPLIES
from kg_llamaindex.errors import MissingExtraError, ReadOnlyError, ReplyError
from kg_llamaindex.grounding.words import terms
from kg_llamaindex.keys import digest
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Reply, Request
from kg_llamaindex.providers.usage import count_tokens
from kg_llamaindex.query.citations import Citation
from kg_llamaindex.query.room import windows
from kg_llamaindex.query.wording import qualified
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import Edge, EdgeId
from kg_llamaindex.storage.lookup import ends_of
from kg_llamaindex.storage.records import SUMMARIES, Summary, encode, settings_of
from kg_llamaindex.storage.standing import standings

logger = logging.getLogger(__name__)

MAX_FACTS = 40
"""The best-attested facts of a community that its summary is made from."""

MAX_COMMUNITIES = 300
"""The most that one question pays to summarise."""

_LOCAL_TOKENS = 220
_SUMMARY_TOKENS = 110
_TASK = "In two sentences, say what these facts are about. Use nothing but the facts."
_OF_TIME = " Put what has ended in the past tense, and say what is doubted or disputed."
_REDUCE = "In three sentences, sum up these themes. Keep what bears on this question: {}"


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
    found, standing = [], standings(reader, stored.values())
    for number, edges in inside.items():
        best = edges[:MAX_FACTS]
        said = [
            qualified(
                schema.statement(ends[e.source].name, e.type, ends[e.target].name),
                stored[e],
                standing[e],
            )
            for e in best
        ]
        found.append(Community(tuple(members[number]), [stored[edge] for edge in best], said))
    return sorted(found, key=lambda community: (-len(community.members), community.members))


class Overview:
    """Gathers summaries, and the quotes behind them, for `CitedQueryEngine`.

    Unless it `keeps` them in the graph, which a filtered view cannot, they go in the reply cache.
    """

    def __init__(self, backend: Backend, chat: Chat, workers: int, *, keeps: bool = True) -> None:
        self._backend, self._chat, self._workers, self._keeps = backend, chat, workers, keeps

    def __call__(
        self, query: QueryBundle, room: int
    ) -> tuple[list[NodeWithScore], list[Citation], str]:
        """Summarise the communities, and those summaries in turn until they fill half the room."""
        everything, asked = self._backend.read(find_communities), set(terms(query.query_str))
        ranked = sorted(
            everything, key=lambda c: -len(asked.intersection(terms(" ".join(c.statements))))
        )
        # The local model takes a minute for each.
        chosen = ranked[: max(1, room // _LOCAL_TOKENS) if self._chat.is_local else MAX_COMMUNITIES]
        if len(chosen) < len(everything):
            logger.warning(
                "The answer draws on %d of %d communities.", len(chosen), len(everything)
            )
        with ThreadPoolExecutor(self._workers) as pool:
            themes = texts = list(
                pool.map(lambda community: self._summary(community, room), chosen)
            )
            while count_tokens(_themes(themes)) > room // 2 and len(themes) > 1:
                runs = [[themes[at] for at in run] for run in windows(themes, room)]
                runs = runs if len(runs) < len(themes) else list(map(list, batches(themes, 2)))
                themes = list(pool.map(lambda run: self._reduced(run, query.query_str, room), runs))
        background = _themes(themes)[: room * 2 if len(themes) == 1 else None]
        nodes = [
            NodeWithScore(node=TextNode(text=text, metadata={"entities": len(community.members)}))
            for community, text in zip(chosen, texts, strict=True)
        ]
        quotes = _quotes(chosen, asked, room - count_tokens(background))
        return nodes, quotes, background and f"{background}\n"

    def _reduced(self, themes: Sequence[str], question: str, room: int) -> str:
        shown = _themes([theme[: 3 * room // len(themes)] for theme in themes])
        request = Request(
            (("user", f"{shown}\n{_REDUCE.format(question)}"),), max_tokens=_SUMMARY_TOKENS
        )
        return self._chat.asker(None, self._backend.replies, PENDING_REPLIES)(request, _text)

    def _summary(self, community: Community, room: int) -> str:
        lines: list[str] = []
        for statement in community.statements:
            room -= count_tokens(statement) + 2
            lines += [f"{statement}."] * (room > 0 or not lines)
        task = _TASK + _OF_TIME * any(line.endswith(").") for line in lines)
        request = Request((("user", "\n".join([*lines, "", task])),), max_tokens=_SUMMARY_TOKENS)
        if not self._keeps:
            return self._chat.asker(None, self._backend.replies, PENDING_REPLIES)(request, _text)
        keys = [digest(asked, encode(community.members)) for asked in self._chat.keys(request)]
        if held := self._backend.peek(lambda reader: SUMMARIES.get(reader, keys)):
            return next(held[key].text for key in keys if key in held)
        summary = Summary(self._chat.asker()(request, _text), community.members)
        with suppress(ReadOnlyError):
            self._backend.write(lambda w: summaries.keep(w, keys[0], summary, community.edges))
        return summary.text


def _themes(texts: Sequence[str]) -> str:
    return "".join(f"Theme: {text}\n" for text in texts)


def _quotes(communities: Sequence[Community], asked: set[str], room: int) -> list[Citation]:
    """Take each community's best quote, then each one's next, for as long as they fit."""
    leads = (
        sorted(
            (e.lead for e in one.edges if e.lead.text),
            key=lambda e: -len(asked.intersection(terms(e.text))),
        )
        for one in communities
    )
    found: dict[object, Citation] = {}
    for lead in (lead for row in zip_longest(*leads) for lead in row if lead):
        place, cost = (lead.document, lead.start, lead.end), count_tokens(lead.text) + 9
        if place not in found and cost <= room:
            room -= cost
            found[place] = Citation(len(found) + 1, *place, lead.text, lead.page)
    return list(found.values())


def _text(reply: Reply) -> str:
    if not (text := " ".join(reply.text.split())):
        raise ReplyError("The model's summary was empty. Ask again, or use another model.")
    return text
