"""Works out which rows a write will read, so that they can be fetched together."""

from collections.abc import Iterable, Mapping

from kg_llamaindex.derivation.assessment import Assessment
from kg_llamaindex.derivation.placing import entity_key, given_edges
from kg_llamaindex.grounding.names import lookup_key
from kg_llamaindex.keys import digest
from kg_llamaindex.schema.graph_schema import GraphSchema
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Wanted
from kg_llamaindex.storage.records import Ledger
from kg_llamaindex.storage.refs import Ref, split


def likely_reads(assessments: Mapping[str, Assessment], schema: GraphSchema) -> Wanted:
    """Guess what adding documents will read. It is right unless a name stands for another."""
    refs = {ref for assessment in assessments.values() for ref in assessment.names()}
    edges = {
        edge
        for own in assessments.values()
        for edge in given_edges(own, {ref: ref for ref in own.names()}, schema)
    }
    names = [f"{records.NAMES.name}/{digest(key)}" for key in name_keys((), assessments.values())]
    tables = (records.HEADERS, records.LEDGERS)
    own = [f"{table.name}/{key}" for table in tables for key in assessments]
    return Wanted(own + names, set(map(entity_key, refs)), edges)


def name_keys(old: Iterable[Ledger], new: Iterable[Assessment]) -> set[str]:
    """Return the keys of the name entries that replacing documents touches."""
    refs: set[Ref] = set()
    forms: set[str] = set()
    for ledger in old:
        refs.update(ledger.refs, *ledger.links)
        forms.update(*(share.forms for share in ledger.shares.values()))
    for assessment in new:
        refs.update(assessment.naming.joined, *assessment.naming.links)
        for (name, _), named in assessment.naming.named.items():
            refs.add(named.ref)
            forms.update((name, *named.aliases))
    return {split(ref)[0] for ref in refs} | set(map(lookup_key, forms))
