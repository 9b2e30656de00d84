"""A real Ollama and a real llama.cpp server, each with a thinking template and without.

The model is tiny. Each template shows it replies to imitate, and a thinking one shows thoughts
before them and opens the next.
"""

import json
import os
import shutil
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from kg_llamaindex.extraction.briefing import Briefing
from kg_llamaindex.extraction.prompts import passage
from kg_llamaindex.providers.faults import TooLongError
from kg_llamaindex.providers.local.weights import gguf_file
from kg_llamaindex.providers.requests import Request
from kg_llamaindex.providers.specs import Tuning
from kg_llamaindex.providers.transport import Transport
from scripts.neo4j_server import free_port
from tests.support.script import relation, reply

pytestmark = pytest.mark.model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT = 2000
THOUGHT = "<think>\nLet me see.\n</think>\n\n"
TURN = "<|im_start|>assistant\n"
SCHEMA = "name: s\nentities: [PERSON, ORGANIZATION]\nrelations: [FOUNDED]\nrules: [{verify: 0}]\n"


def listing(person, firm):
    groups = {"PERSON": f"0 {person}", "ORGANIZATION": f"1 {firm}"}
    entities = [{"type": kind, "names": [name]} for kind, name in groups.items()]
    asked = passage([f"{person} founded {firm}."], Briefing(file="c.txt"))
    return asked, reply(entities, [relation(0, "FOUNDED", 1, properties=[])])


VERDICTS = [
    ("Text: Bo made a boat.\n\nDoes the text say that Bo made a boat? Answer Yes or No.", "Yes"),
    ("Text: Al sang.\n\nDoes the text say that Al ran? Answer Yes or No.", "No"),
]
EXAMPLES = {
    "Fil": [listing("Cy Orr", "Skarv"), listing("Eva Holm", "Bolt"), listing("Bo Ek", "Lumen")],
    "Sou": [("Sources:\nBo made a boat.\n\nQuestion: Who made a boat?", "Answer: Bo did.")] * 2,
    "Tex": VERDICTS,
    "Abo": VERDICTS,
}
"""By how a request begins."""


def shown(condition, end, thinks):
    return "".join(
        condition % start
        + "".join(
            f"<|im_start|>user\n{asked}<|im_end|>\n{TURN}{THOUGHT * thinks}{said}<|im_end|>\n"
            for asked, said in turns
        )
        + end
        for start, turns in EXAMPLES.items()
    )


def ollama_template(thinks):
    parts = [
        "{{ range .Messages }}",
        shown('{{ if eq (printf "%%.3s" .Content) "%s" }}', "{{ end }}", thinks),
        "<|im_start|>{{ .Role }}\n",
        "{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}" * thinks,
        "{{ .Content }}<|im_end|>\n{{ end }}" + TURN,
        "{{ if .Think }}<think>\n{{ end }}" * thinks,
    ]
    return "".join(parts)


def llama_template(thinks):
    earlier = "{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}\n</think>\n\n"
    parts = [
        "{% for m in messages %}",
        shown("{%% if m.content and m.content[:3] == '%s' %%}", "{% endif %}", thinks),
        "<|im_start|>{{ m.role }}\n" + (earlier + "{% endif %}") * thinks,
        "{{ m.content }}<|im_end|>\n{% endfor %}",
        "{% if add_generation_prompt %}" + TURN + "<think>\n" * thinks + "{% endif %}",
    ]
    return "".join(parts)


@contextmanager
def serving(program, arguments, url, log, environment=None):
    if not shutil.which(program):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{program} is not on the PATH. conda-forge has ollama and llama.cpp.")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [program, *map(str, arguments)]
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=environment) as process,
    ):
        try:
            for _ in range(600):
                assert process.poll() is None, log.read_text()
                with suppress(OSError), direct.open(url):
                    break
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    home, host = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    own = {"HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    own |= {"OLLAMA_CONTEXT_LENGTH": str(CONTEXT), "PATH": os.environ["PATH"]}
    with serving("ollama", ["serve"], f"http://{host}", home / "log", own):
        for name in ("plain", "thinking"):
            template = ollama_template(name == "thinking")
            recipe = (
                f'FROM {gguf_file(MODEL)}\nTEMPLATE """{template}"""\nPARAMETER num_predict 200'
            )
            (home / "Modelfile").write_text(recipe)
            subprocess.run(
                ["ollama", "create", name], cwd=home, env=own, check=True, capture_output=True
            )
        yield f"http://{host}"


@pytest.fixture(params=["ollama-plain", "ollama-thinking", "llama-plain", "llama-thinking"])
def llm(request, tmp_path):
    server, _, template = request.param.partition("-")
    if server == "ollama":
        yield f"ollama:{template}@{request.getfixturevalue('ollama')}"
        return
    port, file = free_port(), tmp_path / "template.jinja"
    file.write_text(llama_template(template == "thinking"))
    arguments = ["-m", gguf_file(MODEL), "--port", port, "-c", CONTEXT, "-n", 200, "-np", 1]
    arguments += ["--jinja", "--chat-template-file", file, "--offline"]
    with serving("llama-server", arguments, f"http://127.0.0.1:{port}/health", tmp_path / "log"):
        yield f"compatible:{template}@http://127.0.0.1:{port}/v1"


def test_build_verify_resolve_and_ask(llm, kg):
    Path("s.yaml").write_text(SCHEMA)
    Path("a.txt").write_text("Ada Lund founded Norvik.")
    Path("b.txt").write_text("Ada Lund founded Norvik Marine.")
    options = "--llm", llm, "--json", "--request-timeout", 120
    report = json.loads(
        kg("build", "a.txt", "b.txt", *options, "--schema", "s.yaml", "--embed", "none").out
    )
    assert (report["failures"], report["edges"]) == ([], 2)
    edges = map(json.loads, kg("export", "--kind", "edge").out.splitlines())
    scores = [edge["evidence"][0]["verified"] for edge in edges]
    # After thoughts, the first token's probabilities say nothing of the verdict.
    assert all((score in (0, 1)) == ("thinking" in llm) for score in scores)

    found = json.loads(kg("resolve", *options).out)
    [pair] = found["merged"] + found["doubtful"]
    assert "the model's P(same)" in pair["reason"]

    answer = json.loads(kg("ask", "Who founded Norvik?", *options).out)
    assert answer["answer"]
    assert not any(word in answer["answer"] for word in ("think>", "Let me see"))


def test_a_stream_has_no_thoughts_and_a_prompt_past_the_context_is_noticed(llm):
    transport = Transport(llm, Tuning(timeout=120))
    question = "Text: Al sang.\n\nDoes the text say that Al sang? Answer Yes or No."
    pieces = list(transport.stream(Request((("user", question),))))
    assert (None in pieces) == ("thinking" in llm)
    assert "".join(filter(None, pieces)).strip().startswith(("Yes", "No"))
    with pytest.raises(TooLongError):
        transport.send(Request((("user", "Snow falls on the hills. " * 360),)))
