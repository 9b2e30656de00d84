"""The stored graph: all that can be done with it without a language model.

This module loads neither LlamaIndex nor a driver, and other heavy parts only where it uses them.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec.structs import replace

from kg_llamaindex.claims import ADDED, Source, Verdict
from kg_llamaindex.derivation import deciding, refiltering, spreadsheet
from kg_llamaindex.derivation.assessment import Assessment, assess
from kg_llamaindex.derivation.curated import PENDING_REPLIES, Item
from kg_llamaindex.derivation.deriver import Deriver
from kg_llamaindex.derivation.embeddings import Vectors
from kg_llamaindex.derivation.judging_facts import Word, judging
from kg_llamaindex.derivation.refiltering import Difference, Rules, Schema
from kg_llamaindex.derivation.replacement import Replacement
from kg_llamaindex.derivation.upgrading import is_outdated
from kg_llamaindex.errors import InputError, ReadOnlyError, StoreError
from kg_llamaindex.reading import ReadableGraph
from kg_llamaindex.schema.history import successor
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader, Writer
from kg_llamaindex.storage.copying import copy_namespace, copy_over
from kg_llamaindex.storage.elements import document_key
from kg_llamaindex.storage.lookup import parts_of
from kg_llamaindex.storage.records import Settings


class StoredGraph(ReadableGraph):
    """One namespace of a SQLite file or a Neo4j server. Opening it writes nothing.

    `rules` supplies the rules written in Python that it was built with. An entity is given by its
    id, its name or an alias, in any letter case.
    """

    def replace(
        self, plan: Callable[[Reader], Replacement], size: int | None = None
    ) -> Counter[str]:
        """Replace and remove documents in one transaction, and return the new ones' counts.

        Every write of a document passes through here. `size` is that of any vectors.
        """

        def work(writer: Writer) -> tuple[Replacement, Counter[str]]:
            change = plan(writer)
            deriver = Deriver(writer, self.rules, change.vectors, change.on_derived)
            is_current = _still_holds(change.assessed_under, deriver.settings)
            deriver.curate(dict.fromkeys(change.dropped_inferences))
            if change.afresh:
                deriver.update(dict.fromkeys(change.afresh))
            assessed: dict[str, Assessment | None] = {}
            for key, given in change.documents.items():
                stale = given.source if isinstance(given, Assessment) and not is_current else given
                assessed[key] = (
                    assess(stale, deriver.policy) if isinstance(stale, Source) else stale
                )
            counts = deriver.update(assessed)
            deriver.embed_mentions(assessed, change.mention_vectors)
            return change, counts

        (change, counts), replies = self.backend.write(work, size), self.backend.replies
        if gone := [key for key, document in change.documents.items() if document is None]:
            for request, part, reply in replies.held_for(change.heirs):
                replies.put(request, change.heirs[part], reply)
            replies.forget(gone if change.heirs else [*gone, PENDING_REPLIES])
            self.backend.scrub()
        return counts

    def remove_documents(self, ids: Iterable[str]) -> list[str]:
        """Remove documents in one transaction, with their replies. Return the ids found."""
        listed, found = [ids] if isinstance(ids, str) else list(ids), list[str]()
        if any(document.startswith(ADDED) for document in listed):
            raise InputError(
                "That holds a fact that was added by hand. Take it back with 'kg undo'."
            )
        keys = {document_key(document): document for document in listed}

        def plan(reader: Reader) -> Replacement:
            keys.update(parts_of(reader, listed))
            present = records.HEADERS.get(reader, keys)
            found[:] = [document for key, document in keys.items() if key in present]
            return Replacement(dict.fromkeys(keys))

        if listed:
            self.replace(plan)
        return found

    def refilter(
        self, schema: Schema = None, *, rules: Rules = None, dry_run: bool = False
    ) -> Difference:
        """Judge the stored claims again, with no language model, and return what changes.

        What is left out stays as it is, but a built-in schema from an earlier release gives way to
        today's. `rules=True` means the schema's rules alone.
        """
        functions = self.rules if rules is None else refiltering.functions_in(rules)
        embed = None if dry_run else self._embed_names()

        def work(writer: Writer) -> Difference:
            stored = records.settings_of(writer)
            wanted = refiltering.ruled_by(writer, schema or successor(stored.schema), rules)
            if not schema and rules is None:
                wanted = replace(wanted, rules_on=stored.rules_on)
            difference = refiltering.refilter(writer, wanted, functions, embed)
            if dry_run:
                raise _RolledBackError(difference)
            return difference

        try:
            difference = self.backend.write(work)
        except _RolledBackError as rolled_back:
            return rolled_back.difference
        except ReadOnlyError:
            if not dry_run:
                raise
            with (
                TemporaryDirectory() as folder,
                StoredGraph(Path(folder, "a"), rules=self.rules) as twin,
            ):
                twin.overwrite_with(self)
                return twin.refilter(schema, rules=rules, dry_run=True)
        self.rules = functions
        return difference

    def upgrade(self) -> None:
        """Bring a graph in an earlier format up to date. Any write does so first."""
        if is_outdated(self.backend.peek(records.totals_of)):
            self.backend.write(lambda writer: Deriver(writer, self.rules))

    def keep_verdicts(self, verdicts: Mapping[str, Mapping[str, Verdict]]) -> None:
        """Store verdicts, given by the keys of documents and of claims, and apply them."""

        def plan(reader: Reader) -> Replacement:
            sources = records.SOURCES.get(reader, verdicts).items()
            return Replacement(
                {
                    key: replace(one, verdicts={**one.verdicts, **verdicts[key]})
                    for key, one in sources
                }
            )

        self.replace(plan)

    def settle(self, wanted: Settings) -> Difference | None:
        """Make these the namespace's settings. If their rules differ, return what that changes."""
        embed = self.embedders.of_names(wanted)
        return self.backend.write(lambda w: refiltering.settle(w, wanted, self.rules, embed))

    def merge(self, name: str, other: str) -> None:
        """Make two entities one. It takes its commonest name."""
        self.decide(lambda reader: deciding.merging(reader, name, other))

    def unmerge(self, name: str, other: str | None = None) -> None:
        """Undo the merge between two names, or all of one entity's. `resolve` will not redo it."""
        self.decide(lambda reader: deciding.unmerging(reader, name, other))

    def never_merge(self, name: str, other: str) -> None:
        """Keep two names apart, even where a document makes one an alias of the other."""
        self.decide(lambda reader: deciding.parting(reader, name, other))

    def accept(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        note: str = "",
        properties: Mapping[str, Any] | None = None,
        as_type: str | None = None,
        reverse: bool = False,
    ) -> None:
        """Confirm an edge or revive a rejected claim, if need be as another type or reversed.

        `properties` pick one of several events between the two.
        """
        self._judge(Word("accept", source, relation, target, note, properties, as_type, reverse))

    def reject(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        note: str = "",
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        """Take a fact out of the graph, whichever documents state it, now or later."""
        self._judge(Word("reject", source, relation, target, note, properties))

    def add(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        note: str = "",
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        """Add a fact that is marked as the user's. A new entity is written as `Ada (PERSON)`."""
        self._judge(Word("add", source, relation, target, note, properties))

    def undo(
        self,
        source: str,
        relation: str,
        target: str,
        *,
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        """Take back an `accept`, `reject` or `add`, named as it was then."""
        self._judge(Word("undo", source, relation, target, "", properties))

    def read_verdicts(self, path: str | Path) -> int:
        """Apply an exported CSV file's `verdict` column, whole or not at all. Return how many."""
        filled = spreadsheet.filled_rows(Path(path))
        self.decide(lambda reader: spreadsheet.edits_for(reader, filled))
        return len(filled)

    def _judge(self, word: Word) -> None:
        self.decide(lambda reader: judging(reader, word))

    def set_decisions(self, decisions: Iterable[Mapping[str, Any]]) -> None:
        """Replace all decisions with these, as `decisions` of any graph returned them."""
        listed = list(decisions)
        self.decide(lambda reader: deciding.replacing_all(reader, listed))

    def decide(self, edits: Callable[[Reader], deciding.Edits]) -> None:
        """Store and forget decisions, and derive again what that regroups."""
        vectors = Vectors(embed=self._embed_names(), inherit=False)
        self.backend.write(lambda w: Deriver(w, self.rules, vectors).decide(edits(w)))

    def keep_curated(self, items: Mapping[str, Item]) -> None:
        """Store what a model wrote, unless the documents that it read have changed meanwhile."""
        vectors = Vectors(embed=self._embed_names(), inherit=False)
        self.backend.write(lambda writer: Deriver(writer, self.rules, vectors).curate(items))

    def overwrite_with(self, other: "StoredGraph") -> None:
        """Hold exactly what another graph does, in one transaction. The cached replies stay."""
        size = other.backend.read(records.settings_of).dimensions
        self.backend.write(lambda w: other.backend.read(lambda r: copy_over(r, w)), size)

    def copy_to(
        self,
        store: "StoredGraph | str | Path",
        *,
        namespace: str | None = None,
        replace: bool = False,
    ) -> None:
        """Copy the namespace with its claims, decisions and replies. No model is called.

        A store given by path or address gets this namespace's name, unless another is given.
        """
        with (
            nullcontext(store)
            if isinstance(store, StoredGraph)
            else StoredGraph(store, namespace=namespace or self.namespace)
        ) as target:
            copy_namespace(self.backend, target.backend, replace)

    def drop(self) -> None:
        """Remove the namespace with everything in it."""
        self.backend.drop()

    def _embed_names(self) -> refiltering.Embed:
        return self.embedders.of_names(self.backend.peek(records.settings_of))


class _RolledBackError(Exception):
    def __init__(self, difference: Difference) -> None:
        self.difference = difference


def _still_holds(then: Settings | None, now: Settings) -> bool:
    """Tell whether work done under earlier settings is good, or raise if it cannot be redone."""
    if then is None or replace(now, dimensions=None) == replace(then, dimensions=None):
        return True
    if (now.schema.vocabulary, now.embedder) != (then.schema.vocabulary, then.embedder):
        raise StoreError(
            "Another process changed this namespace's schema or embedding model during the "
            "run. Run again; the replies received so far are kept."
        )
    return False
