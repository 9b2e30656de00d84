"""Writing to a real Neo4j, beside the stock store with native Cypher in place of APOC."""

import secrets
import statistics
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import corpus
from instant import InstantEmbedding, facts_in
from measuring import in_new_process

sys.path.append(str(Path(__file__).parents[1]))

NATIVE = {
    "apoc.map.clean(row.properties, [], [])": "row.properties",
    "CALL apoc.create.addLabels(e, [row.label])": "SET e:$(row.label)",
    "YIELD node\n                    WITH e, row\n": "WITH e, row\n",
    "CALL apoc.merge.relationship(source, row.label, {}, row.properties, target) YIELD rel": (
        "MERGE (source)-[r:$(row.label)]->(target) ON CREATE SET r += row.properties"
    ),
}


def write_stock(login, chunks, at_a_time):
    """Only the time inside the store's calls counts, not extraction or embedding.

    It gets our driver too: the Rust packer, and rows that are not formatted for a log.
    """
    from llama_index.core.schema import TextNode
    from llama_index.graph_stores.neo4j import Neo4jPropertyGraphStore
    from speed_sqlite import stock_index

    from kg_llamaindex.storage.neo4j.writes import _Rows

    spent = []

    def counted(method):
        def call(*arguments, **options):
            started = time.perf_counter()
            result = method(*arguments, **options)
            spent.append(time.perf_counter() - started)
            return result

        return call

    class Store(Neo4jPropertyGraphStore):
        get = counted(Neo4jPropertyGraphStore.get)
        upsert_nodes = counted(Neo4jPropertyGraphStore.upsert_nodes)
        upsert_relations = counted(Neo4jPropertyGraphStore.upsert_relations)

        def refresh_schema(self):
            pass

        def structured_query(self, query, param_map=None):
            for apoc, native in NATIVE.items():
                query = query.replace(apoc, native)
            if "data" in (param_map or ()):
                param_map = param_map | {"data": _Rows(param_map["data"])}
            return super().structured_query(query, param_map)

    store = Store(**login)
    index = stock_index([], property_graph_store=store)
    for first in range(0, chunks, at_a_time):
        numbers = range(first, first + at_a_time)
        index.insert_nodes([TextNode(text=corpus.chunk_text(n, chunks)) for n in numbers])
    return {"seconds": sum(spent), "links": links_in(store.client)}


def ours(login):
    from kg_llamaindex import EvidenceGraphIndex, Neo4jStore

    return EvidenceGraphIndex.from_existing(
        Neo4jStore(**login) if isinstance(login, dict) else login,
        embed_model=InstantEmbedding(),
        chunk_size=corpus.CHUNK_SIZE,
    )


def write_ours(login, chunks, at_a_time):
    """The whole import counts: locating quotes, rules, resolution, embedding and writing."""
    index = ours(login)
    # Stock makes its indexes before the clock starts too.
    index.graph.backend.write(lambda _: None, 384)
    records = [record_of(document) for document in corpus.documents(chunks)]
    size, trips, sent = at_a_time // corpus.CHUNKS_OF_A_DOCUMENT, [], count_round_trips()
    started = time.perf_counter()
    for first in range(0, len(records), size):
        sent.clear()
        assert index.import_records(records[first : first + size]).ok
        trips.append(len(sent))
    seconds = time.perf_counter() - started
    links = links_in(index.property_graph_store.client)
    return {"seconds": seconds, "links": links, "trips": statistics.median(trips)}


def count_round_trips():
    """Return a list that gains an item whenever the driver sends something to the server."""
    from neo4j._sync.io._bolt_socket import BoltSocket

    sent, send = [], BoltSocket.sendall
    BoltSocket.sendall = lambda self, data: sent.append(None) or send(self, data)
    return sent


def record_of(document):
    facts = facts_in(document.text)
    ends = {end: None for source, _, target, _ in facts for end in (source, target)}
    quotes = document.text.replace("\n\n", " ").split(". ")
    return {
        "id": document.id_,
        "text": document.text,
        "entities": [{"name": name, "type": kind} for name, kind in ends],
        "relations": [
            {"source": source[0], "type": kind, "target": target[0], "evidence": quote}
            for (source, kind, target, _), quote in zip(facts, quotes, strict=True)
        ],
    }


def links_in(driver):
    return driver.execute_query("MATCH ()-[r:MENTIONS]->() RETURN count(r)").records[0][0]


@contextmanager
def server(folder, heap="2g"):
    """A server of our own, as each run empties its database."""
    from scripts.neo4j_server import Server, free_port

    running, password = Server(Path(folder, "neo4j"), free_port(), heap=heap), secrets.token_hex(8)
    running.start()
    try:
        running.set_first_password(password)
        yield {"url": running.uri, "username": "neo4j", "password": password}
    finally:
        running.kill()


def emptied(login):
    import neo4j

    auth = login["username"], login["password"]
    with neo4j.GraphDatabase.driver(login["url"], auth=auth) as driver, driver.session() as session:
        for what, own in (("CONSTRAINT", "true"), ("INDEX", "type <> 'LOOKUP'")):
            listing = f"SHOW {what} YIELD name, type WHERE {own} RETURN name"
            for name in session.run(listing).value():
                session.run(f"DROP {what} $name", name=name).consume()
        session.run("MATCH (n) DETACH DELETE n").consume()
    return login


def beside_stock(folder, chunks=1000):
    texts = (corpus.chunk_text(n, chunks) for n in range(chunks))
    links = sum(len({end for s, _, t, _ in facts_in(text) for end in (s, t)}) for text in texts)
    with server(folder) as login:
        for write in (write_stock, write_ours):  # The JVM has to warm up on both.
            for at_a_time in (chunks, 5):
                in_new_process(write, emptied(login), chunks, at_a_time)
        for how, at_a_time in (("in bulk", chunks), ("a document at a time", 5)):
            stock, own = (
                in_new_process(write, emptied(login), chunks, at_a_time)
                for write in (write_stock, write_ours)
            )
            cells = [
                f"{r['seconds']:.1f} s, {r['links'] / links:.0%} of links" for r in (stock, own)
            ]
            yield (
                f"Neo4j, {chunks:,} chunks {how}",
                cells[0],
                f"{cells[1]}, {own['trips']:.0f} round trips",
                f"{stock['seconds'] / own['seconds']:.2f} times as fast",
            )
