"""Asks a model whether two doubtful names are one entity."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from kg_llamaindex.derivation.resolution.across.clustering import Pair
from kg_llamaindex.errors import ReplyError
from kg_llamaindex.providers.chat import Chat
from kg_llamaindex.providers.requests import Reply, Request
from kg_llamaindex.providers.usage import Meter
from kg_llamaindex.review.duplicates import Duplicates
from kg_llamaindex.review.excerpts import flat, quotes_on
from kg_llamaindex.storage.contract import Backend, Reader
from kg_llamaindex.storage.elements import document_key

logger = logging.getLogger(__name__)

SURE = 0.9
"""The P(yes) that a merge needs, with the names in either order. Models lean towards Yes."""
_QUOTES = 3
_LONGEST_QUOTE = 300


def settle(
    backend: Backend, found: Duplicates, chat: Chat, meter: Meter, workers: int
) -> tuple[list[Pair], list[Pair]]:
    """Return the doubtful pairs that the model is sure of, and the others with its answer."""

    def weigh(pair: Pair) -> tuple[float, Pair]:
        def gather(reader: Reader) -> list[tuple[str, str]]:
            entities = reader.entities([pair.one.key, pair.centre.key]).values()
            said = [(e.name, quotes_on(reader, e, _QUOTES)[:_QUOTES]) for e in entities]
            return sorted(
                (
                    f'About "{name}": ' + " ".join(flat(q.text)[:_LONGEST_QUOTE] for q in quotes),
                    quotes[0].document if quotes else "",
                )
                for name, quotes in said
            )

        sides = backend.read(gather)
        ask = chat.asker(meter, backend.replies, document_key(sides[0][1] if sides else ""))
        names, chance = (pair.one.name, pair.centre.name), 1.0
        try:
            for order in (names, names[::-1]):
                if chance >= SURE:
                    request = _question([text for text, _ in sides], order)
                    chance = min(chance, ask(request, Reply.probability_of_yes))
        except ReplyError as error:
            logger.warning("%s and %s stay doubtful. %s", *names, error)
            return 0, pair
        return chance, pair._replace(reason=f"{pair.reason}; the model's P(same) is {chance}")

    pool = ThreadPoolExecutor(workers)
    try:
        answers = list(pool.map(weigh, found.doubts))
    finally:
        pool.shutdown(cancel_futures=True)
    return _without_chains(found, sorted(answers, key=lambda answer: -answer[0]))


def _question(texts: Sequence[str], names: tuple[str, str]) -> Request:
    question = 'Are "{}" and "{}" two names for one and the same thing? Answer Yes or No.'
    prompt = "\n\n".join([*texts, question.format(*names)])
    return Request((("user", prompt),), max_tokens=1, logprobs=True)


def _without_chains(
    found: Duplicates, answers: Sequence[tuple[float, Pair]]
) -> tuple[list[Pair], list[Pair]]:
    """Keep to stars: nothing joins what has itself joined, and a centre of these stays one."""
    members = defaultdict(list)
    for pair in found.merges:
        members[pair.centre.key].append(pair.one.key)
    sure: list[Pair] = []
    rest, joined, centres = [], set[str](), set[str]()
    for chance, pair in answers:
        one, centre = pair.one.key, pair.centre.key
        ours, theirs = [one, *members[one]], [centre, *members[centre]]
        is_free = not {one, centre} & joined and one not in centres
        if (
            chance >= SURE
            and is_free
            and not any(found.are_two(a, b) for a in ours for b in theirs)
        ):
            members[centre] += ours
            joined.add(one)
            centres.add(centre)
            sure.append(pair)
        else:
            rest.append(pair)
    return sure, rest
