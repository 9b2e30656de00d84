"""The number of requests at once, against servers that are simulated on a clock of their own."""

import heapq
import random
import time

import pytest

from kg_llamaindex.providers import pacing
from kg_llamaindex.providers.pacing import Pace
from tests.support.graphs import documents, new_index
from tests.support.script import ScriptedLLM, reader


@pytest.fixture
def limits(monkeypatch):
    """Return the limit after each reply, from a server that works on `capacity` at a time."""

    def run(capacity, ceiling=None, replies=3000, rate_limit=1000):
        now, chance, pace = [1.0], random.Random(1), Pace(ceiling)
        monkeypatch.setattr(pacing.time, "monotonic", lambda: now[0])
        free, running, seen = [0.0] * capacity, [], []
        while len(seen) < replies:
            while len(running) < pace.limit:
                if len(running) >= rate_limit:
                    now[0] += 1e-6
                    pace.throttled(now[0])
                    continue
                tokens = chance.randrange(50, 1500)
                taken = (tokens + 100) / 100 * chance.uniform(0.7, 1.3)
                end = max(now[0], heapq.heappop(free)) + taken
                heapq.heappush(free, end)
                heapq.heappush(running, (end, now[0], tokens))
                pace.started(len(running))
            end, started, tokens = heapq.heappop(running)
            now[0] = max(now[0], end)
            pace.answered(started, tokens)
            seen.append(pace.limit)
        return seen

    return run


def test_it_rises_while_replies_of_any_length_stay_quick(limits):
    assert min(limits(1000)[400:]) == pacing.MOST


@pytest.mark.parametrize(("capacity", "least", "most"), [(1, 4, 12), (32, 32, 72)])
def test_it_settles_near_what_a_server_that_queues_can_take(limits, capacity, least, most):
    settled = sorted(limits(capacity)[500:])
    assert least <= settled[len(settled) // 10] <= settled[-len(settled) // 10] <= most


def test_it_stays_under_a_rate_limit(limits):
    settled = limits(1000, rate_limit=20)[300:]
    assert min(settled) >= 10 and max(settled) <= 21


def test_a_given_number_is_a_ceiling(limits):
    assert set(limits(1000, ceiling=6)) == {6}


def test_a_budget_is_passed_by_no_more_than_a_reply_or_two():
    def slow(prompt):
        time.sleep(0.06)
        return reader(prompt)

    texts = documents(**{f"d{n}": f"Ada Lund founded Firm{n}." for n in range(400)})
    each = new_index().insert_documents(texts[:1]).usage
    budget = 150 * (each.input_tokens + each.output_tokens)
    report = new_index(llm=ScriptedLLM(script=slow)).insert_documents(texts, max_tokens=budget)
    assert report.stopped and 145 <= report.usage.calls <= 153
