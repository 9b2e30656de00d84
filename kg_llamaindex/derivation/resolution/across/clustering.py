"""Groups names around centres. A name joins a centre that it matches itself, so nothing chains."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

from kg_llamaindex.derivation.resolution.across.blocking import Blocks, first_name_keys, keys_of
from kg_llamaindex.derivation.resolution.across.shapes import Shape, shape_of
from kg_llamaindex.derivation.resolution.across.slips import WEAK, Likeness, likeness
from kg_llamaindex.grounding.names import kind_of
from kg_llamaindex.plurals import counted

MERGE = 0.9
DOUBT = 0.75
_A_NEIGHBOUR = 0.05
_MOST_NEIGHBOURS = 2
_CLOSE, _FAR, _MEANING = 0.9, 0.5, 0.03
_ESTABLISHED = 3
"""Chunks that show a spelling to be no slip, unless the other is five times as common."""
_BEYOND_CHANCE = 0.95
"""Names this alike are so long that two things would not differ so little."""


class Subject(NamedTuple):
    """An entity, by the name that stands for it. One that `is_centre` has other names too."""

    key: str
    name: str
    family: str
    chunks: int
    is_centre: bool = False


class Pair(NamedTuple):
    """An entity with the centre that it may be another name for."""

    one: Subject
    centre: Subject
    score: float
    reason: str


class Context(Protocol):
    """What the graph knows of entities, by their keys."""

    def load(self, keys: Collection[str]) -> None:
        """Prepare for questions about these."""

    def are_two(self, one: str, other: str) -> bool:
        """Tell whether an edge between them, or a decision, shows them to be two things."""

    def shared_neighbours(self, one: str, other: str) -> int:
        """Count the telling entities that both have the same relation with."""

    def cosine(self, one: str, other: str) -> float | None:
        """Compare their embeddings, if they have any."""


def find_pairs(
    subjects: Sequence[Subject],
    context: Context,
    new: Collection[str] | None = None,
    file: Callable[[str, list[int]], None] = lambda key, blocks: None,
) -> tuple[list[Pair], list[Pair]]:
    """Return the pairs to merge, and the doubtful ones. The order of `subjects` does not matter.

    With `new`, only pairs that have one of those keys count. `file` is told each subject's blocks.
    """
    shapes = {s.key: shape_of(s.name, kind_of(s.family)) for s in subjects}
    weights: Counter[tuple[str, str]] = Counter()
    for subject in subjects:
        weights[subject.family, shapes[subject.key].letters] += subject.chunks

    def weight(subject: Subject) -> int:
        return weights[subject.family, shapes[subject.key].letters]

    def rank(s: Subject) -> tuple[object, ...]:
        return (
            -weight(s),
            -len(shapes[s.key].letters),
            shapes[s.key].letters,
            -s.chunks,
            s.name,
            s.key,
        )

    ordered = sorted(subjects, key=rank)
    candidates = list(_candidates(ordered, shapes, file))
    fuller = _fuller_names(candidates, shapes)
    if new is not None:
        kept = (
            (one, [f for f in own if one.key in new or f[0].key in new]) for one, own in candidates
        )
        candidates = [(one, found) for one, found in kept if found]
    context.load(
        {s.key for one, found in candidates for s in (one, *(other for other, _ in found))}
    )
    joined: dict[str, tuple[Subject, Likeness]] = {}
    members: dict[str, list[Subject]] = defaultdict(list)
    merges, doubts = [], []
    for one, found in candidates:
        # A name that repeats another goes where that one went.
        twins = [other.key for other, alike in found if alike.score == 1 and other.key in joined]
        found = [joined[key] for key in twins[:1]] + found
        pairs = [
            _scored(one, other, alike, context, weight, fuller)
            for other, alike in found
            if other.key not in joined
            and not any(
                context.are_two(one.key, m.key) or shapes[one.key].clashes_with(shapes[m.key])
                for m in (other, *members[other.key])
            )
        ]
        pairs.sort(key=lambda pair: -pair.score)
        if pairs and pairs[0].score >= MERGE:
            joined[one.key] = next(item for item in found if item[0] == pairs[0].centre)
            members[pairs[0].centre.key].append(one)
            merges.append(pairs[0])
        else:
            doubts += [pair for pair in pairs[:2] if pair.score >= DOUBT]
    return merges, sorted(doubts, key=lambda pair: -pair.score)


def blocks_sought(subject: Subject) -> list[int]:
    """Return the blocks in which a subject's variants are filed."""
    shape = shape_of(subject.name, kind_of(subject.family))
    return keys_of(shape, subject.family) + first_name_keys(shape, subject.family)[1]


def are_alike(one: Subject, other: Subject) -> bool:
    """Tell whether two subjects would be compared."""
    first, second = (shape_of(s.name, kind_of(s.family)) for s in (one, other))
    return one.family == other.family and bool(likeness(first, second) or likeness(second, first))


Candidates = tuple[Subject, list[tuple[Subject, Likeness]]]


def _candidates(
    ordered: Sequence[Subject], shapes: dict[str, Shape], file: Callable[[str, list[int]], None]
) -> Iterator[Candidates]:
    """Yield each subject with the earlier ones that are spelled like it."""
    blocks = Blocks()
    for number, one in enumerate(ordered):
        shape = shapes[one.key]
        keys = keys_of(shape, one.family)
        filed, sought = first_name_keys(shape, one.family)
        file(one.key, keys + filed)
        near = (
            ordered[at] for at in blocks.near(keys + sought) if ordered[at].family == one.family
        )
        found = [(other, alike) for other in near if (alike := likeness(shape, shapes[other.key]))]
        if found:
            yield one, found
        # A repeat of a name would only crowd the blocks.
        if not any(alike.score == 1 for _, alike in found):
            blocks.add(number, keys + filed)


def _fuller_names(
    candidates: Sequence[Candidates], shapes: dict[str, Shape]
) -> dict[str, set[str]]:
    """Return the longer names that each partial one could stand for."""
    fuller = defaultdict(set)
    for one, found in candidates:
        for other, alike in found:
            if alike.partial:
                short, long = sorted((one, other), key=lambda s: len(shapes[s.key].letters))
                fuller[short.key].add(shapes[long.key].letters)
    return fuller


def _scored(
    one: Subject,
    centre: Subject,
    alike: Likeness,
    context: Context,
    weight: Callable[[Subject], int],
    fuller: dict[str, set[str]],
) -> Pair:
    score, reasons = alike.score, [alike.reason]
    recurs = one.chunks >= _ESTABLISHED and 5 * weight(one) > weight(centre)
    if alike.is_slip and recurs and score < _BEYOND_CHANCE:
        score = min(score, WEAK)
        reasons.append("both spellings recur")
    if shared := context.shared_neighbours(one.key, centre.key):
        score += _A_NEIGHBOUR * min(shared, _MOST_NEIGHBOURS)
        reasons.append(f"{counted(shared, 'neighbour')} in common")
    cosine = context.cosine(one.key, centre.key)
    if cosine is not None and alike.score < 1 and not _FAR <= cosine < _CLOSE:
        score += _MEANING if cosine >= _CLOSE else -_MEANING
        reasons.append(f"embeddings at {cosine:.2f}")
    if alike.partial and any(len(fuller.get(s.key, ())) > 1 for s in (one, centre)):
        score = min(score, MERGE - _A_NEIGHBOUR)
        reasons.append("the shorter fits several")
    if alike.needs_judge or (one.is_centre and alike.score < 1):
        score = min(score, MERGE - _A_NEIGHBOUR)
    return Pair(one, centre, round(min(score, 1), 3), "; ".join(reasons))
