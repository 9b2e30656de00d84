"""Times `resolve` on synthetic names, of which a tenth have a misspelt twin. No embeddings.

    python benchmarks/resolution_scale.py [--entities 100000]

Each size is resolved in a new process, whose time and peak memory are those reported.
"""

import argparse
import logging
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from corpus import invented_names
from measuring import in_new_process

from kg_llamaindex import EvidenceGraphIndex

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
    index = EvidenceGraphIndex(property_graph_store=store, schema="open", embed_model="none")
    return {"entities": index.import_records(records(count)).entities}


def resolve(store):
    found = EvidenceGraphIndex.from_existing(store).resolve()
    return {"merged": len(found.merged), "doubtful": len(found.doubtful)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entities", type=int, default=100_000)
    most, seconds = parser.parse_args().entities, []
    logging.disable(logging.WARNING)
    for count in (most // 10, most):
        with TemporaryDirectory() as folder:
            store = Path(folder, "kg.db")
            entities = in_new_process(build, store, count)["entities"]
            run = in_new_process(resolve, store)
        seconds.append(run["seconds"])
        print(
            f"{entities:,} entities: {run['seconds']:.1f} s, {run['megabytes']:.0f} MB, "
            f"{run['merged']:,} merged, {run['doubtful']:,} doubtful"
        )
    print(f"Ten times the entities take {seconds[1] / seconds[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
