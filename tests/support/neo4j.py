"""What the tests of the Neo4j store share."""

from tests.support.graphs import built
from tests.support.script import WordEmbedding

TEXTS = {"a": "Ada Lund founded Norvik. Norvik is based in Oslo.", "b": "Halden acquired Norvik."}


def cypher(store, query, **values):
    return [
        list(row)
        for row in store.client.execute_query(
            query, values, database_=store._server.connection._database
        ).records
    ]


def embedded(store, **texts):
    return built(store, {"embed_model": WordEmbedding()}, **texts)


def fact(id_, source, target):
    entities = [{"name": name, "type": "ORGANIZATION"} for name in (source, target)]
    text = f"{source} acquired {target}."
    relations = [{"source": 0, "type": "ACQUIRED", "target": 1, "evidence": text}]
    return {"id": id_, "text": text, "entities": entities, "relations": relations}
