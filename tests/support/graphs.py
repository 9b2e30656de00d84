"""Short ways to build a graph and look at it."""

import io
import json

from llama_index.core import Document

from kg_llamaindex import EvidenceGraphIndex, GraphSchema
from tests.support.script import ScriptedLLM


def new_index(store=":memory:", **options):
    options = {"llm": ScriptedLLM(), "embed_model": "none", **options}
    return EvidenceGraphIndex(property_graph_store=store, **options)


def documents(**texts):
    return [Document(id_=name, text=text) for name, text in texts.items()]


def built(store=":memory:", options=None, **texts):
    index = new_index(store, **options or {})
    index.insert_documents(documents(**texts))
    return index


def record(id_, text, *facts, **more):
    """Each fact is (source, type, target), with a dict of further keys after it if need be.

    An end is a name, or "name:TYPE".
    """
    ends = list(dict.fromkeys(end for fact in facts for end in (fact[0], fact[2])))
    entities = [dict(zip(("name", "type"), end.split(":"), strict=False)) for end in ends]
    relations = [
        {"source": ends.index(source), "type": kind, "target": ends.index(target), **dict(*rest)}
        for source, kind, target, *rest in facts
    ]
    return {"id": id_, "text": text, "entities": entities, "relations": relations, **more}


def imported(*records, store=":memory:", **options):
    index = new_index(store, **{"schema": "open", **options})
    index.import_records(records)
    return index


def exported(index):
    file = io.BytesIO()
    index.export(file)
    return file.getvalue()


def rows(index, kind):
    return [row for row in map(json.loads, exported(index).splitlines()) if row["kind"] == kind]


def facts(index):
    names = {row["id"]: row["name"] for row in rows(index, "entity")}
    return {
        (names[row["source"]], row["type"], names[row["target"]]) for row in rows(index, "edge")
    }


def codes(index):
    return sorted(row["code"] for row in rows(index, "rejected"))


def doubts(index):
    quotes = (item for edge in rows(index, "edge") for item in edge["evidence"])
    return sorted(flag["code"] for item in quotes for flag in item.get("flags", ()))


def entity_ids(index):
    return [row["id"] for row in rows(index, "entity")]


HOSTILE = [
    "</script><img src=x onerror=alert(1)>",
    "=1+cmd|' /C calc'!A0",
    "\x1b[31m[bold]red[/bold]\x9b\x07",
]


def hostile(store=":memory:"):
    """A graph with those names as entities, types, properties and document ids."""
    return imported(
        *(
            {
                "id": name,
                "text": f"{name} knows Ada.",
                "entities": [{"name": name, "type": name, "properties": {name: name}}, "Ada"],
                "relations": [{"source": 0, "type": name, "target": end} for end in (1, 0)],
            }
            for name in HOSTILE
        ),
        store=store,
        schema=GraphSchema(name=HOSTILE[0], keep_spelling=True, rules=["no_self_loops"]),
    )
