import pytest

from kg_llamaindex import InputError
from kg_llamaindex.storage.neo4j.confinement import confine
from kg_llamaindex.storage.neo4j.raw_queries import run_confined
from tests.support.graphs import built


@pytest.mark.parametrize(
    ("query", "why"),
    [
        ("MATCH (n) DETACH DELETE n", "read-only"),
        ("MATCH (n) WITH n sEt n.x = 1", "read-only"),
        ("CREATE (n)", "read-only"),
        ("WITH 1 AS x LOAD/**/CSV FROM 'file:///rows.csv' AS row RETURN row", "LOAD CSV"),
        ("CALL db.labels()", "procedures"),
        (
            "MATCH (n) WHERE EXISTS { CALL db.labels() YIELD label RETURN label } RETURN n",
            "procedures",
        ),
        ("RETURN apoc.cypher.runFirstColumnSingle('MATCH (n) RETURN n', {})", "own functions"),
        ("RETURN `apoc.version`()", "own functions"),
        ("SHOW USERS", "administration"),
        ("USE system MATCH (n) RETURN n", "administration"),
        ("RETURN 1; MATCH (n) RETURN n", "more than one"),
        ("RETURN '\\u0027 MATCH (n) RETURN n //'", "escape"),
        ("MATCH (a) RETURN [(a)—[r]—(b) | b]", "cannot be read"),
        ("MATCH (n {kg_space: 'other'}) RETURN n", "kg_space"),
        ("MATCH (n $properties) RETURN n", "cannot be confined"),
        ("MATCH ((a)-->(b)){1,3} RETURN b", "cannot be confined"),
        ("MATCH p = shortestPath((a)-[*]-(b)) RETURN p", "SHORTEST 1"),
        ("MATCH (a)(b) RETURN b", "cannot follow a pattern"),
        ("RETURN " + "[" * 99 + "]" * 99, "nests"),
        ("", "must begin"),
    ],
)
def test_what_cannot_be_confined_is_refused_with_the_reason(query, why):
    with pytest.raises(InputError, match=why):
        confine(query)


def test_every_form_of_pattern_sees_one_namespace_only(open_neo4j):
    built(
        open_neo4j("other"),
        a="Bo Ek founded Norvik. Norvik acquired Tessel. Norvik is based in Rome.",
    )
    store = open_neo4j()
    built(store, a="Ada Lund founded Norvik. Norvik is based in Oslo.")
    expected = {
        "MATCH (n) RETURN count(n)": 5,
        "match ()-[r]->() return count(r);": 6,
        "MATCH (a:PERSON), (b:PERSON) RETURN count(*)": 1,
        "MATCH (n:KgRecord|KgReply) RETURN count(n)": 0,
        "MATCH (n WHERE n.name = 'Norvik') RETURN count(n) // MATCH (m)": 1,
        "MATCH (n {name: $name}) RETURN count(n)": 1,
        "OPTIONAL MATCH (n {name: 'Bo Ek'}) RETURN n": None,
        "RETURN COUNT { (n:PERSON) }": 1,
        "RETURN EXISTS { MATCH (n {name: 'Rome'}) }": False,
        "RETURN [(p:PERSON)-->(o) | p.name]": ["Ada Lund"],
        "RETURN {all: COLLECT { MATCH (n:LOCATION) RETURN n.name }}": {"all": ["Oslo"]},
        "MATCH (n:PERSON) WHERE NOT (n)<-[:LEADS]-() RETURN collect(n.name)": ["Ada Lund"],
        "MATCH (:PERSON)-[:FOUNDED|LOCATED_IN*1..3]->(l:LOCATION) RETURN collect(l.name)": ["Oslo"],
        "MATCH p = SHORTEST 1 (:PERSON)-[]->+(:LOCATION) RETURN collect(length(p))": [2],
        "MATCH (n:PERSON) RETURN n.name AS x UNION MATCH (n:PERSON) RETURN n.name AS x": "Ada Lund",
        "MATCH (a)-[r:FOUNDED|:LEADS]->() WHERE r.confidence > .5 RETURN count(r)": 1,
        "RETURN 0.0 / 0.0 AS kg_value": "nan",
        "RETURN 'CALL (n) DELETE' + toString((3) - (1))": "CALL (n) DELETE2",
    }
    for query, value in expected.items():
        [row] = store.structured_query(query, {"name": "Norvik", "kg_space": "other"})
        assert list(row.values()) == [value], query
    columns = "p.name", "count(*)", "COUNT { (p)-->() }", "[1,2][0..1]"
    [row] = store.structured_query(f"MATCH (p:PERSON) RETURN DISTINCT {', '.join(columns)} LIMIT 5")
    assert tuple(row) == columns
    [row] = store.structured_query("MATCH (n:PERSON) RETURN n")
    assert row["n"].keys() == {"id", "name", "type", "aliases", "namespace"}


def test_rows_and_time_are_limited(open_neo4j):
    backend = open_neo4j()._server
    assert run_confined(backend, "UNWIND range(1, 9) AS n RETURN n", max_rows=2) == (
        [{"n": 1}, {"n": 2}],
        True,
    )
    slow = "UNWIND range(1, 99999) AS a UNWIND range(1, 99999) AS b WITH a WHERE a + b < 0 RETURN a"
    with pytest.raises(InputError, match=r"more than 0\.5 s"):
        run_confined(backend, slow, timeout=0.5)
