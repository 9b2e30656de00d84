"""Any order of adds, edits, removals, merges, refilters and crashes gives the clean build."""

from collections import Counter
from contextlib import suppress
from unittest import mock

from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from llama_index.core import Document

from kg_llamaindex import GraphSchema, InputError
from kg_llamaindex.derivation.deriver import Deriver
from tests.support.corpora import DATED, RECORD, SENTENCE, TEXT
from tests.support.graphs import documents, exported, new_index, rows
from tests.support.script import ScriptedLLM, WordEmbedding

GENERAL = GraphSchema.load("general")
GENERAL = GENERAL.replace(
    relations=GENERAL.relations
    | {"LEADS": GENERAL.relations["LEADS"].model_copy(update={"one_value": True})}
)
SCHEMAS = [
    GENERAL,
    GENERAL.replace(rules=[]),
    GENERAL.replace(rules=[{"min_confidence": 0.85}, "no_self_loops"]),
]
NAMES = st.sampled_from("abcd")
PAIRS = st.lists(st.integers(0, 30), min_size=2, max_size=2, unique=True)


class CrashError(Exception):
    pass


def test_any_history_gives_the_clean_build(open_store, request):
    done = Counter()

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.llm = ScriptedLLM()
            self.store = open_store()
            self.store._backend.write(lambda writer: writer.clear())
            self.held, self.schema = {}, GENERAL
            self.reopen()
            self.index.refilter(GENERAL)

        def reopen(self):
            self.index = new_index(
                self.store, llm=self.llm, embed_model=WordEmbedding(size=4), chunk_size=100
            )

        @initialize(text=TEXT)
        def begin(self, text):
            self.add("a", f"Ada Lund founded Norvik. Bo Ek founded Big Sky Labs.\n\n{text}")

        @rule(name=NAMES, text=TEXT)
        def add(self, name, text):
            self.index.insert(Document(id_=name, text=text))
            self.held[name] = text

        @rule(name=NAMES, sentence=SENTENCE)
        def edit(self, name, sentence):
            old = self.held.get(name)
            self.add(name, f"{sentence}\n\n{old if isinstance(old, str) else ''}")

        @rule(name=NAMES, record=RECORD | DATED)
        def load(self, name, record):
            self.held[name] = record | {"id": name}
            self.index.import_records([self.held[name]])

        @rule(name=NAMES)
        def remove(self, name):
            self.index.remove_documents([name])
            self.held.pop(name, None)

        @rule(schema=st.sampled_from(SCHEMAS))
        def refilter(self, schema):
            self.index.refilter(schema)
            self.schema = schema

        def pick(self, numbers):
            entities = rows(self.index, "entity")
            forms = [form for row in entities for form in (row["id"], *row["aliases"])]
            return [forms[number % len(forms)] for number in numbers] if forms else ["a", "b"]

        @rule(numbers=PAIRS, method=st.sampled_from(["merge", "merge", "unmerge", "never_merge"]))
        def decide(self, numbers, method):
            with suppress(InputError):  # The names may be ambiguous, or not merged.
                getattr(self.index, method)(*self.pick(numbers))
                done[method] += 1

        @rule(name=NAMES, record=DATED)
        def load_dated(self, name, record):
            self.load(name, record)
            edges = rows(self.index, "edge")
            done["periods"] += any(edge["periods"] for edge in edges)
            done["disputed"] += any(edge["disputed"] for edge in edges)
            done["events"] += sum(edge["type"] == "PAID" for edge in edges) > 1

        @rule(
            number=st.integers(0, 30),
            word=st.sampled_from(["accept", "reject", "add", "undo", "reverse"]),
        )
        def judge(self, number, word):
            if claims := rows(self.index, "edge") + rows(self.index, "rejected"):
                row = claims[number % len(claims)]
                picked = {k: v for k, v in row.get("properties", {}).items() if k == "amount"}
                more = {"properties": picked} | ({"reverse": True} if word == "reverse" else {})
                with suppress(InputError):  # A name may be ambiguous, or there is nothing to undo.
                    method = getattr(self.index, word.replace("reverse", "accept"))
                    method(row["source"], row["type"] or "", row["target"] or "", **more)
                    done["judged"] += 1

        @rule(numbers=PAIRS)
        def merge_and_unmerge(self, numbers):
            before, known = exported(self.index), self.index.decisions()
            names = self.pick(numbers)
            with suppress(InputError):
                self.index.merge(*names)
            kept = all(row in self.index.decisions() for row in known)
            if kept and (new := [row for row in self.index.decisions() if row not in known]):
                assert exported(self.index) != before
                self.index.unmerge(*new[0]["names"])
                assert exported(self.index) == before
                done["restored"] += 1

        @rule(name=NAMES, flag=st.sampled_from(["rebuild", "reextract"]))
        def redo_one(self, name, flag):
            if isinstance(self.held.get(name), str):
                calls = len(self.llm.prompts)
                self.index.insert_documents(documents(**{name: self.held[name]}), **{flag: True})
                self.build_all(self.index)
                assert len(self.llm.prompts) == calls

        def build_all(self, index):
            texts = {k: v for k, v in self.held.items() if isinstance(v, str)}
            index.insert_documents(documents(**texts))
            index.import_records([item for item in self.held.values() if isinstance(item, dict)])

        @rule()
        def resolve(self):
            self.index.resolve()

        @rule(name=NAMES, text=TEXT, action=st.sampled_from(["add", "remove", "refilter"]))
        def crash(self, name, text, action):
            apply = Deriver._apply

            def dying(*arguments, **options):
                apply(*arguments, **options)
                raise CrashError

            arguments = {"add": (name, text), "remove": (name,), "refilter": (SCHEMAS[2],)}[action]
            with mock.patch.object(Deriver, "_apply", dying), suppress(CrashError):
                getattr(self, action)(*arguments)
            self.reopen()

        @invariant()
        def matches_the_clean_build(self):
            clean = new_index(schema=self.schema, chunk_size=100)
            clean.set_decisions(self.index.decisions())
            self.build_all(clean)
            assert exported(self.index).splitlines() == exported(clean).splitlines()

        def teardown(self):
            calls = len(self.llm.prompts)
            self.build_all(self.index)
            assert len(self.llm.prompts) == calls
            self.store.close()

    examples = 8 if "neo4j" in request.node.name else 30
    wanted = ["merge", "restored", "judged", "periods"] + ["disputed", "events"] * (examples == 30)
    # Which steps a seed draws changes with the source, so further seeds fill what one left out.
    for number in range(6):
        limits = settings(max_examples=examples, stateful_step_count=12)
        run_state_machine_as_test(seed(number)(History), settings=limits)
        if all(done[kind] for kind in wanted):
            break
    assert [kind for kind in wanted if not done[kind]] == []
