import json

import pytest

from tests.support.graphs import built
from tests.support.server import Fault


def test_a_flag_beats_the_environment_which_beats_the_file(kg, server, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("Ada founded Norvik.")
    (tmp_path / "kg.toml").write_text(
        'LLM = "openai:file"\nembed = "none"\nchunk-size = 500', "utf-16"
    )
    kg("build", "a.txt", "--namespace", "1")
    monkeypatch.setenv("KG_LLM", "openai:environment")
    kg("build", "a.txt", "--namespace", "2")
    kg("build", "a.txt", "--namespace", "3", "--llm", "openai:flag")
    assert [body["model"] for body in server.requests] == ["file", "environment", "flag"]
    assert not server.embedded


def test_paths_count_from_the_file_and_resolve_calls_no_model_unasked(kg, server, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "kg.toml").write_text('store = "own.db"\nllm = "openai:m"')
    built("project/own.db", a="Ada founded Norvik.", b="Bo founded Norvik Deep.").close()
    assert "Doubtful: 1" in kg("resolve", "--config", "project/kg.toml").err
    assert not server.requests
    assert "Cannot read none.toml" in kg("stats", "--config", "none.toml").err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stor = 'x'", "nearest valid name is 'store'"),
        ("workers = 0", "workers in kg.toml: '0' is not a whole number"),
        ("llm = local", "not valid TOML"),
        ("[kg]\nstore = 1", "top level"),
        ("store = [1]", "one text or number"),
        ("api_key = 'sk-hidden'", "Secrets go in the environment"),
        (f"llm = {'[' * 5000}", "not valid TOML"),
    ],
    ids=range(7),
)
def test_a_mistake_in_the_file_is_named(kg, tmp_path, text, message):
    (tmp_path / "kg.toml").write_text(text)
    result = kg("build", ".")
    assert (result.status, message in result.err, "sk-hidden" in result.err) == (1, True, False)


def checks(result):
    return {check["check"]: check for check in json.loads(result.out)["checks"]}


def test_doctor_passes_a_working_setup_and_makes_no_store(kg, server, tmp_path):
    server.script = '{"numbers": [1]}'
    result = kg("doctor")
    assert (result.status, result.out.count("ok  ")) == (0, 4)
    assert "gives 64 dimensions" in result.out
    assert not list(tmp_path.iterdir())


def test_doctor_says_how_to_mend_each_part(kg, server, tmp_path):
    server.script = Fault(401)
    (tmp_path / "kg.db").write_text("Not a database, though long enough to pass for one." * 9)
    result = kg("doctor", "--json", "--schema", "genral", "--embed", "bert")
    remedies = ["Choose another file", "'general'", "OPENAI_API_KEY", "PROVIDER:MODEL"]
    assert result.status == 1
    for check, remedy in zip(checks(result).values(), remedies, strict=True):
        assert not check["ok"] and remedy in check["message"]
    built("own.db", a="Ada founded Norvik.").close()
    server.script = "Hello."
    found = checks(
        kg("doctor", "--json", "--store", "own.db", "--embed", "openai:e", "--schema", "legal")
    )
    assert [check["ok"] for check in found.values()] == [True, False, False, False]
    assert "another model" in found["model"]["message"]
