"""After any history of slips, building everything again makes no model call."""

import shutil
import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.folders import write
from tests.support.graphs import facts, new_index
from tests.support.script import reader

FOLDERS = ("share", "local", "other")
FOLDER = st.sampled_from(FOLDERS)


def test_no_history_of_slips_costs_a_reply(kg_on, store, server, tmp_path, request):
    done = Counter()

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            store._backend.write(lambda writer: writer.clear())
            store._backend.replies.forget(store._backend.replies.documents())
            self.top, self.founders = Path(tempfile.mkdtemp(dir=tmp_path)), {}
            for folder in FOLDERS:
                self.edit(folder)

        def build(self, *arguments):
            return kg_on("build", *arguments, "--root", self.top)

        @rule(folder=FOLDER)
        def edit(self, folder):
            self.founders[folder] = f"Ada Lund{len(server.requests)}"
            text = f"{self.founders[folder]} founded {folder.title()}."
            write({self.top / folder / "readme.txt": text})
            assert self.build(*(f for f in self.top.iterdir())).status == 0

        @rule(folder=FOLDER, flag=st.sampled_from(["--rebuild", "--reextract", "--prune"]))
        def build_one_folder(self, folder, flag):
            assert self.build(self.top / folder, flag).status == 0
            done[flag] += 1

        @rule(away=FOLDER, given=FOLDER, is_mount_point=st.booleans())
        def prune_while_a_folder_is_away(self, away, given, is_mount_point):
            before = facts(new_index(store))
            (self.top / away).rename(tmp_path / "unmounted")
            if is_mount_point:
                (self.top / away).mkdir()
            self.build(self.top / given, "--prune")
            (tmp_path / "unmounted").replace(self.top / away)
            assert facts(new_index(store)) >= before
            done["away"] += 1

        @rule()
        def build_another_corpus_with_the_same_ids(self):
            held = new_index(store).ref_doc_info
            write({tmp_path / "stranger" / id_: "Bo Ek leads Tessel." for id_ in held})
            result = kg_on("build", "stranger", "--root", "stranger", "--prune")
            shutil.rmtree("stranger")
            assert result.err.count("would replace") == len(held)
            done["clash"] += 1

        @rule()
        def move_the_corpus(self):
            self.top = self.top.rename(f"{self.top}-moved")
            assert self.build(self.top, "--prune").status == 0

        @rule(folder=FOLDER, flag=st.sampled_from(["--rebuild", "--reextract"]))
        def ask_a_model_that_fails(self, folder, flag):
            server.script = "junk"
            assert self.build(self.top / folder, flag, "--llm", "openai:broken").status == 3
            server.script = reader

        @rule(suffix=st.sampled_from(["", "-replies", "-wal"]))
        def export_over_the_store(self, suffix):
            assert kg_on("export", "--output", store._backend.location + suffix).status == 1

        @invariant()
        def every_fact_is_one_that_a_file_states(self):
            assert facts(new_index(store)) <= self.stated()

        def stated(self):
            return {(name, "FOUNDED", folder.title()) for folder, name in self.founders.items()}

        def teardown(self):
            server.script, calls = reader, len(server.requests)
            for flags in ([], ["--rebuild"]):
                assert self.build(self.top, *flags).status == 0
                assert (facts(new_index(store)), len(server.requests)) == (self.stated(), calls)

    examples = 5 if "neo4j" in request.node.name else 12
    run_state_machine_as_test(
        History, settings=settings(max_examples=examples, stateful_step_count=10)
    )
    assert done["away"] and done["clash"] and done["--rebuild"]
