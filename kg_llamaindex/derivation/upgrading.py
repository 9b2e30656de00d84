"""Brings a namespace from format 1 to format 2, within the transaction of its first write.

Format 2 tells more names apart and has more search terms, so everything is derived again from the
stored claims. No model is called.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from kg_llamaindex.grounding.names import Kind, kind_of, lookup_key, loose_key
from kg_llamaindex.keys import digest
from kg_llamaindex.storage import records
from kg_llamaindex.storage.contract import Reader
from kg_llamaindex.storage.decisions import Decision
from kg_llamaindex.storage.records import Inference, Note
from kg_llamaindex.storage.refs import Ref, ref_of, split

CURRENT = "format 2"
"""Among a namespace's totals once its graph is derived as this format has it."""


def is_outdated(totals: dict[str, int]) -> bool:
    """Tell whether a namespace with these totals has a graph in format 1."""
    return bool(totals.get("documents")) and CURRENT not in totals


def moved_decisions(reader: Reader) -> dict[str, Decision | None]:
    """Return the edits that point each decision at its names' present refs."""
    old = dict(records.DECISIONS.scan(reader))
    new = {key: _moved(reader, decision) for key, decision in old.items()}
    changed = {key: decision for key, decision in new.items() if decision != old[key]}
    return dict.fromkeys(changed) | {d.key: d for d in changed.values() if len(set(d.refs)) > 1}


def moved_inferences(reader: Reader) -> dict[str, Note | Inference | None]:
    """Return the same for what a model inferred from several documents."""
    edits: dict[str, Note | Inference | None] = {}
    for key, item in records.CURATED.scan(reader):
        if isinstance(item, Inference):
            first, second = (
                (document, _present(reader, ref, [end.name]))
                for (document, ref), end in zip(item.anchors, item.ends, strict=True)
            )
            link = {document: _present(reader, ref, []) for document, ref in item.link.items()}
            if (moved := replace(item, anchors=(first, second), link=link)) != item:
                edits |= {key: None} | {moved.key: moved}
    return edits


def _moved(reader: Reader, decision: Decision) -> Decision:
    names = [form for name in decision.names for form in (name, name.rpartition(" (")[0])]
    first, second = (_present(reader, ref, names) for ref in decision.refs)
    overrides = tuple(_moved(reader, earlier) for earlier in decision.overrides)
    return replace(decision, refs=(first, second), overrides=overrides)


def _present(reader: Reader, ref: Ref, names: Iterable[str]) -> Ref:
    """Return the ref of the first of `names`, or the commonest spelling, that had this one."""
    key, family = split(ref)
    key, _, scope = key.partition("\n")
    kind = Kind.OTHER if kind_of(family) is Kind.THING else kind_of(family)
    entries = records.NAMES.get(reader, [digest(key), *(digest(lookup_key(n)) for n in names)])
    entities = reader.entities({own for entry in entries.values() for own in entry.entities})
    forms = sorted((-n, form) for entity in entities.values() for form, n in entity.forms.items())
    fitting = (n for n in (*names, *(form for _, form in forms)) if n and loose_key(n, kind) == key)
    return next((ref_of(name, family, scope) for name in fitting), ref)
