"""Decides which names within one document are one entity."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from kg_llamaindex.claims import Extraction, Mention
from kg_llamaindex.derivation.resolution.identifiers import identifiers, volumes
from kg_llamaindex.derivation.resolution.short_forms import shortens
from kg_llamaindex.documents.citations import is_unpaged, short_citation
from kg_llamaindex.grounding.definitions import abbreviates
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.names import (
    TITLES,
    Kind,
    differ_in_legal_form,
    kind_of,
    lookup_key,
    name_words,
)
from kg_llamaindex.grounding.naming import find_name
from kg_llamaindex.grounding.references import is_description, is_local, is_self_reference
from kg_llamaindex.grounding.words import STOP_WORDS, fold, words
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.schema.parts import CITATION
from kg_llamaindex.storage.refs import (
    UNTYPED,
    Ref,
    family,
    identified,
    is_scoped,
    join,
    ref_of,
    spelled,
    split,
)

Pairs = Collection[tuple[Ref, Ref]]
Keys = tuple[tuple[str, str], ...]


class Named(NamedTuple):
    """What a mention resolved to. A `leading` mention may give the entity its name."""

    ref: Ref
    leading: bool
    aliases: tuple[str, ...]


class Naming(NamedTuple):
    """The resolution of each (name, type), and the aliases that hold beyond this document.

    `joined` are the refs that the document makes one with others.
    """

    named: dict[tuple[str, str | None], Named]
    links: tuple[tuple[Ref, Ref], ...]
    joined: tuple[Ref, ...]

    @property
    def refs(self) -> set[Ref]:
        """All that a decision may keep apart."""
        return {*self.joined, *(named.ref for named in self.named.values())}


def resolve_document(
    extractions: Sequence[Extraction],
    schema: GraphSchema,
    document: Grounder,
    scope: str,
    apart: Pairs = (),
    pinned: Mapping[str, Ref] | None = None,
) -> Naming:
    """Resolve the sound mentions of a document whose key is `scope`, keeping some pairs `apart`."""
    if pinned:
        mentions = (mention for part in extractions for mention in part.mentions)
        named = {
            (m.name, m.type): Named(pinned[m.name], True, ()) for m in mentions if not m.defect
        }
        return Naming(named, (), ())
    return _Resolver(extractions, schema, document, scope, apart).naming()


class _Resolver:
    def __init__(
        self,
        extractions: Sequence[Extraction],
        schema: GraphSchema,
        document: Grounder,
        scope: str,
        apart: Pairs,
    ) -> None:
        self._document, self._scope = document, scope
        self._apart, self._types = apart, schema.entities or {}
        self._per_document = {family(schema, n) for n, k in self._types.items() if k.per_document}
        self._identifiers: dict[Ref, set[tuple[str, str]]] = defaultdict(set)
        self._own: dict[tuple[str, str | None], Ref] = {}
        self._names: dict[Ref, str] = {}
        self._aliases: dict[Ref, dict[str, None]] = defaultdict(dict)
        self._parent: dict[Ref, Ref] = {}
        self._related: set[frozenset[Ref]] = set()
        self._namesakes = {name for part in extractions for name in _namesakes(part)}
        for extraction in extractions:
            refs = [None if m.defect else self._note(m, schema) for m in extraction.mentions]
            for claim in extraction.claims:
                if isinstance(claim.source, int) and isinstance(claim.target, int):
                    ends = (refs[claim.source], refs[claim.target])
                    self._related.add(frozenset(filter(None, ends)))
        self._by_key: dict[str, list[Ref]] = defaultdict(list)
        for ref in self._names:
            self._by_key[split(ref)[0]].append(ref)

    def naming(self) -> Naming:
        self._join_untyped()
        self._join_aliases()
        if self._document.text:
            self._join_short_forms()
            self._join_short_citations()
            self._join_descriptions()
        named = {}
        for mention, ref in self._own.items():
            head = self._head(ref)
            leading = ref is head or split(ref)[0] == split(head)[0]
            named[mention] = Named(self._final(head), leading, tuple(self._aliases.get(ref, ())))
        joined = tuple({*self._parent, *self._parent.values(), *self._identifiers})
        return Naming(named, tuple(sorted(set(self._links()))), joined)

    def _note(self, mention: Mention, schema: GraphSchema) -> Ref:
        key = mention.name, mention.type
        if key not in self._own:
            ref = self._own[key] = self._ref(mention.name, family(schema, mention.type))
            self._names.setdefault(ref, mention.name)
            if defined := self._document.defined_names(mention.name):
                self._aliases[ref] |= dict.fromkeys(" ".join(name.split()) for name in defined)
        if (kind := self._types.get(mention.type or "")) and kind.identified_by:
            self._identifiers[self._own[key]].update(
                identifiers(mention, kind, self._document.text)
            )
        if mention.aliases:
            # A hook may have renamed it in order to tell it from others of its old name.
            old = mention.original.name if mention.original else None
            self._aliases[self._own[key]] |= {name: None for name in mention.aliases if name != old}
        return self._own[key]

    def _ref(self, name: str, type_family: str) -> Ref:
        if name in self._namesakes:
            return ref_of(name, type_family, f"{self._scope} {''.join(words(name))}")
        is_own = type_family in self._per_document or is_local(name, type_family)
        ref = ref_of(name, type_family, self._scope if is_own else "")
        return own if self._apart and (ref, own := spelled(ref, name)) in self._apart else ref

    def _id_refs(self, head: Ref) -> list[Ref]:
        found = sorted(self._identifiers.get(head, ()))
        refs = [identified(v if k == CITATION else f"{k} {v}", split(head)[1]) for k, v in found]
        return [ref for ref in refs if (head, ref) not in self._apart]

    def _final(self, head: Ref) -> Ref:
        """An identifier takes the place of a name."""
        return next(iter(self._id_refs(head)), head) if self._identifiers else head

    def _head(self, ref: Ref) -> Ref:
        while ref in self._parent:
            ref = self._parent[ref]
        return ref

    def _join(self, one: Ref, other: Ref) -> None:
        def fullness(ref: Ref) -> tuple[bool, bool, int, int, Ref]:
            key, type_family = split(ref)
            untitled = sum(word not in TITLES for word in words(self._names[ref]))
            # Other documents cite a case by its short caption, not by every party's full name.
            untitled = 1000 - untitled if " v. " in self._names[ref] else untitled
            return not is_scoped(ref), type_family != UNTYPED, untitled, len(key), ref

        lesser, greater = sorted((self._head(one), self._head(other)), key=fullness)
        is_barred = any({*map(self._head, pair)} == {lesser, greater} for pair in self._apart)
        ours, theirs = (self._identifiers.get(ref, set()) for ref in (lesser, greater))
        differ = dict(ours).keys() & dict(theirs).keys() and ours.isdisjoint(theirs)
        if lesser != greater and not is_barred and not differ:
            self._parent[lesser] = greater
            if ours:
                self._identifiers[greater] |= ours

    def _join_untyped(self) -> None:
        for key, refs in self._by_key.items():
            if len(refs) == 2 and join(key, UNTYPED) in refs:
                self._join(*refs)

    def _join_aliases(self) -> None:
        owners: dict[Ref, list[Ref]] = defaultdict(list)
        for owner, aliases in self._aliases.items():
            own_family = split(owner)[1]
            for alias in (alias for alias in aliases if not is_unpaged(alias)):
                for ref in self._by_key.get(split(self._ref(alias, own_family))[0], ()):
                    fits = UNTYPED in (own_family, split(ref)[1]) or own_family == split(ref)[1]
                    if ref != owner and (fits or is_scoped(ref)):
                        owners[ref].append(owner)
        # An alias that two things share says nothing, unless they turn out to be one.
        for ref, claimants in sorted(owners.items(), key=lambda item: len(item[1])):
            if len({self._head(owner) for owner in claimants}) == 1:
                self._join(ref, claimants[0])

    def _join_short_forms(self) -> None:
        by_word: dict[tuple[str, str], dict[Ref, None]] = defaultdict(dict)
        forms = {
            ref: _forms(name, split(ref)[1])
            for ref, name in self._names.items()
            if not is_description(name) and name not in self._namesakes
        }
        for ref, (_, offered, _) in forms.items():
            for key in offered:
                by_word[key][ref] = None
        text, found = self._document.text, []
        for ref, (length, _, sought) in forms.items():
            rarest = min([by_word.get(key, {}) for key in sought], key=len, default={})
            if len(rarest) > (ref in rarest):
                found.append((-length, -len(ref), ref, rarest))
        for _, _, ref, rarest in sorted(found):
            name, kind = self._names[ref], kind_of(split(ref)[1])
            longer = [o for o in rarest if o != ref and shortens(name, self._names[o], kind, text)]
            is_clear = len(set(map(self._head, longer))) == 1 and not self._has_namesake(
                name, rarest
            )
            if is_clear and not any(self._are_two(ref, other) for other in longer):
                self._join(ref, longer[0])

    def _join_short_citations(self) -> None:
        """Point "Pell, 12 F.3d, at 36" at the one case with that party in that volume."""
        for ref in self._identifiers.copy():
            if short := short_citation(self._names[ref]):
                party, volume = short
                cases = {
                    self._head(other)
                    for other, name in self._names.items()
                    if split(other)[1] == split(ref)[1]
                    and " v. " in name
                    and find_name(name, party)
                    and volume in volumes(name, self._aliases.get(other, ()), self._document.text)
                }
                if len(cases) == 1:
                    self._join(ref, cases.pop())

    def _are_two(self, short: Ref, long: Ref) -> bool:
        """A claim between two names, or a sentence with both, shows that they are two things.

        A person's surname or initials often stand in the sentence that gives the whole name.
        """
        names = self._names[short], self._names[long]
        if frozenset((short, long)) in self._related:
            return True
        *given, surname = words(names[0]) or [""]
        is_person = kind_of(split(short)[1]) is Kind.PERSON
        if is_person and [surname] == words(names[1])[-1:] and all(len(w) == 1 for w in given):
            return False
        return not abbreviates(*names) and self._document.in_one_sentence(*names)

    def _has_namesake(self, name: str, others: Iterable[Ref]) -> bool:
        """With both a Mr and a Mrs Dahl about, nothing tells which is Kim Dahl."""
        honorifics = {"mr": {"mrs", "ms", "miss"}, "mrs": {"mr"}, "ms": {"mr"}, "miss": {"mr"}}
        opposite = honorifics.get(fold(name).split()[0].rstrip("."), set())
        return any(fold(self._names[ref]).split()[0].rstrip(".") in opposite for ref in others)

    def _join_descriptions(self) -> None:
        """Point "we" and "this case" at the document's topic, and "the company" at its one firm."""
        first: dict[str, Ref] = {}
        for ref, name in self._names.items():
            if not is_scoped(ref) or not is_scoped(self._head(ref)):
                continue
            type_family = split(ref)[1]
            own = is_self_reference(name)
            if type_family == UNTYPED or not (own or words(name)[-1:] in (["company"], ["firm"])):
                continue
            others = [
                other
                for other in self._names
                if split(other)[1] == type_family
                and not is_scoped(other)
                and frozenset((ref, other)) not in self._related
            ]
            topics = [o for o in others if self._document.is_topic(Mention(self._names[o]))]
            meant = set(map(self._head, topics or ([] if own else others)))
            if len(meant) == 1:
                self._join(ref, meant.pop())
            elif own:
                self._join(ref, first.setdefault(type_family, ref))

    def _links(self) -> Iterable[tuple[Ref, Ref]]:
        for owner, aliases in self._aliases.items():
            head = self._head(owner)
            type_family = split(head)[1]
            for alias in (*aliases, self._names[owner]):
                ref = self._ref(alias, type_family)
                is_ours = ref not in self._names or self._head(ref) == head
                if ref != head and is_ours and self._travels(alias, ref, head):
                    yield ref, self._final(head)
        for head in (ref for ref in self._identifiers if ref not in self._parent):
            if refs := self._id_refs(head):
                yield from ((other, refs[0]) for other in (head, *refs[1:]) if not is_scoped(other))

    def _travels(self, alias: str, ref: Ref, head: Ref) -> bool:
        """Tell whether other documents would mean the same by an alias."""
        name, text = self._names[head], self._document.text
        if is_scoped(ref) or is_scoped(head) or alias.islower() or not find_name(text, alias):
            return False
        if abbreviates(alias, name) or abbreviates(name, alias):
            return True
        kind = kind_of(split(head)[1])
        parts = [word for word in name_words(alias, kind) if word not in TITLES]
        is_defined_term = any(f"{alias}{quote})" in text for quote in '"”')
        is_part = set(parts) <= set(name_words(name, kind))
        return not (is_defined_term or is_part or (kind is Kind.PERSON and len(parts) < 2))


@lru_cache(maxsize=32768)
def _forms(name: str, type_family: str) -> tuple[int, Keys, Keys]:
    """Return a name's length in words, what its short forms may hold, and what it holds as one."""
    parts = words(name)
    main = [part for part in parts if part not in STOP_WORDS]
    initials = {"".join([word[0] for word in choice]) for choice in (parts, main, main[:-1])}
    own = [w for w in name_words(name, kind_of(type_family)) if w not in TITLES and len(w) > 1]
    offered = tuple([(type_family, word) for word in (*parts, *initials)])
    return len(parts), offered, tuple([(type_family, word) for word in own])


def _namesakes(extraction: Extraction) -> Iterable[str]:
    """Yield the second firm of each claim like "Acme AG owns Acme Ltd", which is not the first."""
    for claim in extraction.claims:
        if isinstance(claim.source, int) and isinstance(claim.target, int):
            one, other = (extraction.mentions[end].name for end in (claim.source, claim.target))
            if lookup_key(one) == lookup_key(other) and differ_in_legal_form(one, other):
                yield other
