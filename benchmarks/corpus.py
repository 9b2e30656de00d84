"""Seeded synthetic corpora. As in real ones, a few entities and facts recur in many chunks."""

import random
from functools import cache
from itertools import accumulate

from llama_index.core import Document

FACTS = 10
CHUNKS_OF_A_DOCUMENT = 5
VERBS = {
    "founded": ("PERSON", "FOUNDED", "ORGANIZATION"),
    "works for": ("PERSON", "WORKS_FOR", "ORGANIZATION"),
    "leads": ("PERSON", "LEADS", "ORGANIZATION"),
    "acquired": ("ORGANIZATION", "ACQUIRED", "ORGANIZATION"),
    "is based in": ("ORGANIZATION", "LOCATED_IN", "LOCATION"),
}
_STANDING_FACTS = 200
_SYLLABLES = [
    c + v + e for c in "bdfghklmnprstvz" for v in "aeiou" for e in ("", "", "n", "r", "s")
]
_TRADES = ["Marine", "Systems", "Holdings", "Energy", "Foods", "Capital", "Logistics", "Media"]
_ASIDES = [
    "according to the annual filing",
    "as the register shows",
    "in the spring of that year",
    "after long talks",
    "to the surprise of many observers",
    "local papers reported",
]


def invented_names(count):
    """Return distinct (name, type) pairs. First names and trade words are shared by many."""
    chance, found = random.Random(0), {}

    def word(syllables):
        return "".join(chance.choices(_SYLLABLES, k=syllables)).title()

    firsts = [word(2) for _ in range(300)]
    while len(found) < count:
        found[f"{chance.choice(firsts)} {word(3)}"] = "PERSON"
        found[f"{word(3)} {chance.choice(_TRADES)}"] = "ORGANIZATION"
        if len(found) % 5 == 0 or chance.random() < 0.3:
            found[word(4)] = "LOCATION"
    return list(found.items())[:count]


@cache
def _pools(chunks):
    """Three names for each chunk, drawn by Zipf's law with an exponent of 0.8."""
    names = invented_names(3 * chunks)
    pools = {kind: [n for n, k in names if k == kind] for kind in {k for _, k in names}}
    weights = list(accumulate((rank + 1) ** -0.8 for rank in range(len(names))))
    return {kind: (pool, weights[: len(pool)]) for kind, pool in pools.items()}


def _fact(chance, chunks):
    verb = chance.choice(list(VERBS))
    pools = (_pools(chunks)[kind] for kind in VERBS[verb][::2])
    source, target = (chance.choices(pool, cum_weights=weights)[0] for pool, weights in pools)
    return (source, verb, target) if source != target else _fact(chance, chunks)


@cache
def _standing(chunks):
    chance = random.Random(2)
    facts = [_fact(chance, chunks) for _ in range(_STANDING_FACTS)]
    return facts, list(accumulate(1 / (rank + 1) ** 1.5 for rank in range(len(facts))))


def chunk_text(number, chunks):
    """Return ten facts in about 750 characters. The first is one of a few that keep recurring."""
    chance, (standing, weights) = random.Random(number), _standing(chunks)
    facts = dict.fromkeys(chance.choices(standing, cum_weights=weights))
    while len(facts) < FACTS:
        facts[_fact(chance, chunks)] = None
    return " ".join(f"{' '.join(fact)}, {chance.choice(_ASIDES)}." for fact in facts)


CHUNK_SIZE = 1000
"""Holds any one of those texts, and no two."""


def document(first, count, chunks):
    """Return a document of `count` chunks from a corpus of `chunks`."""
    texts = (chunk_text(number, chunks) for number in range(first, first + count))
    return Document(id_=f"d{first}", text="\n\n".join(texts))


def documents(chunks, sizes=(CHUNKS_OF_A_DOCUMENT,)):
    """Yield the whole corpus, each document with a number of chunks drawn from `sizes`."""
    chance, first = random.Random(3), 0
    while first < chunks:
        count = min(chance.choice(sizes), chunks - first)
        yield document(first, count, chunks)
        first += count


def questions(count, chunks):
    """Return questions that each name one entity of the corpus."""
    chance = random.Random(4)
    sentences = (chunk_text(chance.randrange(chunks), chunks).split(". ")[5] for _ in range(count))
    return [
        f"Who or what {sentence.partition(',')[0].split(' ', 2)[2]}, and where?"
        for sentence in sentences
    ]


def firm(seed, chunks):
    """Return a firm's name. The more often the corpus names it, the likelier it is."""
    pool, weights = _pools(chunks)["ORGANIZATION"]
    return random.Random(seed).choices(
        pool[: len(pool) // 10], cum_weights=weights[: len(pool) // 10]
    )[0]


def commonest_firm(chunks):
    """Return the name of the best-connected entity."""
    return _pools(chunks)["ORGANIZATION"][0][0]
