"""Times `resolve` on synthetic names, of which a tenth have a misspelt twin. No embeddings."""

import random
import time
from pathlib import Path

from corpus import invented_names
from measuring import in_new_process

EACH_DOCUMENT = 10


def records(count):
    chance = random.Random(1)
    names = invented_names(count * 10 // 11)
    for name, kind in chance.sample(names, count - len(names)):
        at = chance.randrange(len(name) - 4, len(name) - 1)
        names.append((name[:at] + name[at] + name[at:], kind))
    chance.shuffle(names)
    for start in range(0, len(names), EACH_DOCUMENT):
        own = names[start : start + EACH_DOCUMENT]
        pairs = [(at, at + 1) for at in range(0, len(own) - 1, 2)]
        yield {
            "id": f"d{start}",
            "text": " ".join(f"{own[a][0]} dealt with {own[b][0]}." for a, b in pairs),
            "entities": [{"name": name, "type": kind} for name, kind in own],
            "relations": [{"source": a, "type": "DEALT_WITH", "target": b} for a, b in pairs],
        }


def build(store, count):
    from kg_llamaindex import EvidenceGraphIndex

    index = EvidenceGraphIndex(property_graph_store=store, schema="open", embed_model="none")
    return {"entities": index.import_records(records(count)).entities}


def resolve(store):
    from kg_llamaindex import EvidenceGraphIndex

    started = time.perf_counter()
    found = EvidenceGraphIndex.from_existing(store).resolve()
    return {"seconds": time.perf_counter() - started, "merged": len(found.merged)}


def add_one(store):
    """Ten more names, of which one has a misspelt twin among the stored ones."""
    from kg_llamaindex import EvidenceGraphIndex

    names = invented_names(100_000)
    twin = next(name for name, kind in names[50_000:] if kind == "PERSON" and len(name) > 15)
    names = [*names[-9:], (twin + twin[-1], "PERSON")]
    entities = [{"name": name, "type": kind} for name, kind in names]
    record = {"id": "new", "text": ". ".join(name for name, _ in names), "entities": entities}
    assert EvidenceGraphIndex.from_existing(store).import_records([record | {"relations": []}]).ok


def at_scale(folder, most=100_000):
    runs = []
    for count in (most // 10, most):
        store = Path(folder, f"{count}.db")
        entities = in_new_process(build, store, count)["entities"]
        runs.append(in_new_process(resolve, store))
    small, large = runs
    yield (
        f"Resolve {entities:,} entities, with {large['merged']:,} merges",
        "",
        f"{large['seconds']:.0f} s, {large['megabytes']:,.0f} MB",
        f"{large['seconds'] / small['seconds']:.1f} times a tenth's {small['seconds']:.1f} s",
    )
    in_new_process(add_one, store)
    again = in_new_process(resolve, store)
    yield (
        f"Resolve again after one more document, with {again['merged']:,} merged",
        "",
        f"{again['seconds']:.1f} s, {again['megabytes']:,.0f} MB",
        f"{again['seconds'] / large['seconds']:.2f} of the first run",
    )
