import random
import socket
import sys
import threading

import pytest
from llama_index.llms.openai import OpenAI

from kg_llamaindex import InputError, ModelError
from kg_llamaindex.errors import MissingExtraError
from kg_llamaindex.providers import retry
from kg_llamaindex.providers.faults import TransientError
from kg_llamaindex.providers.usage import Meter, count_tokens
from tests.support.graphs import built, documents, exported, facts, new_index, rows
from tests.support.script import ScriptedLLM, reader
from tests.support.server import CUT_SHORT, NOT_JSON, RESET, Completion, Fault

TEXTS = {f"d{n}": f"Ada Lund founded Firm{n}." for n in range(60)}
REMOTE = {"llm": "openai:gpt-4o-mini"}


def test_with_30_percent_of_requests_failing_the_export_is_the_same(server):
    chances, faults = (
        {},
        [Fault(429), Fault(500), RESET, CUT_SHORT, NOT_JSON, "junk", Completion(None)],
    )

    def script(prompt):
        chance = chances.setdefault(prompt, random.Random(prompt[-30:]))
        return chance.choice(faults) if chance.random() < 0.3 else reader(prompt)

    server.script = script
    assert exported(built(options=REMOTE, **TEXTS)) == exported(built(**TEXTS))
    assert len(server.requests) > len(TEXTS) * 1.2


@pytest.mark.parametrize(
    ("answer", "tries"),
    [
        (Fault(400), 1),
        (Fault(500), retry.ATTEMPTS),
        ("junk", retry.UNUSABLE_ATTEMPTS),
        (Completion(None, refusal="No."), 1),
    ],
)
def test_a_chunk_that_keeps_failing_is_recorded_and_alone_is_retried(server, answer, tries):
    server.script = lambda prompt: answer if "Firm7." in prompt else reader(prompt)
    texts = dict(list(TEXTS.items())[:9])
    index = built(options={"llm": OpenAI(model="gpt-4o-mini", api_base=server.url)}, **texts)
    assert [row["document"] for row in rows(index, "failed")] == ["d7"]
    assert (len(facts(index)), len(server.requests)) == (8, 8 + tries)
    server.script = reader
    assert index.refresh_ref_docs(documents(**texts)).count(True) == 1
    assert (exported(index), len(server.requests)) == (exported(built(**texts)), 9 + tries)


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        (Fault(401, "Incorrect key sk-test-secret-0123456789"), "OPENAI_API_KEY"),
        (Fault(404, "No such model for sk-test-secret-0123456789"), "model's name"),
        (Fault(429, code="insufficient_quota"), "Add credit"),
        (Fault(429, headers={"Retry-After": "3600"}), "3600 s"),
    ],
)
def test_a_fault_that_no_retry_can_mend_stops_the_run_at_once(server, fault, remedy):
    server.script = fault
    with pytest.raises(ModelError, match=remedy) as raised:
        built(options=REMOTE | {"num_workers": 1}, **TEXTS)
    assert "secret" not in str(raised.value)
    assert len(server.requests) == 1


def test_a_server_that_is_down_stops_the_run(monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with pytest.raises(ModelError, match="Start it"):
            built(options=REMOTE, **TEXTS)


def test_during_an_outage_chunks_stop_waiting_out_their_retries(server):
    server.script = Fault(503)
    assert len(built(options=REMOTE | {"num_workers": 1}, **TEXTS).last_report.failures) == 60
    assert len(server.requests) == 3 * retry.ATTEMPTS + 57


@pytest.mark.parametrize(
    ("headers", "seconds"), [({"Retry-After": "7"}, 7), ({"retry-after-ms": "1500"}, 1.5)]
)
def test_retry_after_is_honoured(server, monkeypatch, headers, seconds):
    waits, answers, meter = [], iter([Fault(429, headers=headers)]), Meter()
    monkeypatch.setattr(meter.stopping, "wait", waits.append)
    monkeypatch.setattr("kg_llamaindex.providers.models.Meter", lambda **_: meter)
    server.script = lambda prompt: next(answers, None) or reader(prompt)
    assert len(facts(built(options=REMOTE, d=TEXTS["d0"]))) == 1
    assert waits == [seconds]


def test_concurrency_halves_under_a_429_and_comes_back():
    retrier, faults = retry.Retrier(8), iter([TransientError("slow", 0, throttled=True)] * 2)

    def call():
        if fault := next(faults, None):
            raise fault

    def most_at_once():
        entered, release = threading.Semaphore(0), threading.Event()
        work = (lambda: (entered.release(), release.wait()), Meter())
        threads = [threading.Thread(target=retrier.run, args=work) for _ in range(9)]
        for thread in threads:
            thread.start()
        count = sum(1 for _ in iter(lambda: entered.acquire(timeout=0.5), False))
        release.set()
        for thread in threads:
            thread.join()
        return count

    retrier.run(call, Meter())
    assert most_at_once() == 2
    for _ in range(40):
        retrier.run(call, Meter())
    assert most_at_once() == 8


def test_the_fallback_model_takes_the_chunks_that_the_first_fails(server):
    server.refuse = lambda body: (
        Fault(400) if body["model"] != "spare" and "Firm1." in str(body) else None
    )
    index = built(options=REMOTE | {"fallback_llm": "openai:spare"}, a=TEXTS["d0"], b=TEXTS["d1"])
    assert len(facts(index)) == 2
    assert [body["model"] for body in server.requests].count("spare") == 1


def test_what_a_server_refuses_is_left_out_from_then_on(server):
    def refuse(body):
        if body["temperature"] != 1:
            return Fault(400, "Unsupported value: 'temperature'")
        return Fault(400, "response_format is not supported") if "response_format" in body else None

    server.refuse = refuse
    assert len(facts(built(options=REMOTE | {"num_workers": 1}, a=TEXTS["d0"], b=TEXTS["d1"]))) == 2
    assert len(server.requests) == 5
    assert '"enum":["PERSON"' in server.prompts[-1]


def test_a_prompt_that_is_too_long_or_was_cut_in_silence_is_halved(server):
    text = (
        " ".join(f"Ada Lund founded Firm{n}." for n in range(2))
        + " Rain fell on the quiet hills." * 300
    )
    for answer in (
        Fault(400, "maximum context length exceeded"),
        Completion('{"entities": [], "relations": []}', prompt_tokens=99),
    ):
        server.script = lambda prompt, answer=answer: (
            answer if len(prompt) > 12_000 else reader(prompt)
        )
        assert len(facts(built(options=REMOTE | {"chunk_size": 20_000}, d=text))) == 2


def test_the_dry_run_matches_the_real_run_and_sends_and_stores_nothing(server):
    server.count_tokens = count_tokens
    index = new_index(**REMOTE, embed_model="openai:text-embedding-3-small")
    estimate = index.estimate(documents(**TEXTS, copy=TEXTS["d0"]))
    assert (server.requests, server.embedded, index.stats()["schema"]) == ([], [], None)
    usage = index.insert_documents(documents(**TEXTS, copy=TEXTS["d0"])).usage
    assert (estimate.chunks, estimate.calls, estimate.cached) == (61, usage.calls, usage.cached)
    assert estimate.input_tokens == pytest.approx(usage.input_tokens, rel=0.1)
    assert usage.input_tokens == sum(map(count_tokens, server.prompts))
    dollars = usage.input_tokens * 0.15 + 60 * 7 * 0.6 + usage.embedding_tokens * 0.02
    assert (usage.cost, usage.embedding_tokens > 0) == (pytest.approx(dollars / 1e6), True)
    assert index.estimate(documents(**TEXTS)).calls == 0


@pytest.mark.parametrize("budget", [{"max_tokens": 10_000}, {"max_cost": 0.01, "price": (1, 1)}])
def test_a_budget_stops_the_run_cleanly_and_the_next_carries_on(server, budget):
    index = new_index(**REMOTE, num_workers=1)
    report = index.insert_documents(documents(**TEXTS), **budget)
    spent = report.usage.input_tokens + report.usage.output_tokens
    assert "budget" in report.stopped
    assert 10_000 <= spent < 10_000 + spent / report.usage.calls + 1
    assert len(report.added) == report.usage.calls == len(facts(index))
    assert index.insert_documents(documents(**TEXTS)).ok
    assert len(server.requests) == len(TEXTS)


def test_a_budget_in_dollars_needs_a_price(server):
    with pytest.raises(InputError, match="--price"):
        new_index(llm="openai:house").insert_documents(documents(**TEXTS), max_cost=1)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    monkeypatch.delitem(sys.modules, "kg_llamaindex.llamaindex.local_llm", raising=False)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[local\]"'):
        built(options={"llm": None}, d="Text.")


@pytest.mark.parametrize("kind", [TypeError, KeyError, AttributeError])
def test_a_bug_in_a_models_class_stops_the_run_with_its_traceback(kind):
    def buggy(prompt):
        raise kind("a slip")

    llm = ScriptedLLM(script=buggy)
    with pytest.raises(ModelError, match=r"buggy \(test_faults.py, line") as raised:
        built(options={"llm": llm}, a="Ada Lund founded Norvik.")
    assert len(llm.prompts) == 1
    assert isinstance(raised.value.__cause__, kind)
