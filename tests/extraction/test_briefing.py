"""What a model is told of a chunk's document."""

from llama_index.core import Document

from kg_llamaindex.extraction.briefing import MOST_CHARACTERS
from tests.support.graphs import built, new_index
from tests.support.script import ScriptedLLM

FILLER = "Nothing else happens in this part of the text. " * 6


def last_prompt(text, schema="general", **metadata):
    llm = ScriptedLLM()
    index = new_index(llm=llm, chunk_size=200, num_workers=1, schema=schema)
    index.insert(Document(id_="d", text=text, metadata=metadata))
    return llm.prompts[-1].rpartition("user: ")[2]


def test_the_prompt_has_the_file_date_headings_and_the_terms_in_use():
    opening = 'This deal is between Acme Inc. (the "Company") and Bolt LLC ("Vendor").'
    text = f"# Deal\n\n{opening}\n\n## Old\n\n### Gone\n\n{FILLER}"
    text += f"\n\n## Fees\n\n{FILLER}The Company pays."
    prompt = last_prompt(text, file_name="deal.md", Date="2024-03-01", creation_date="2026-01-01")
    assert prompt.splitlines()[:4] == [
        "File: deal.md",
        "Dated: 2024-03-01",
        "Under: Deal > Fees",
        'Defined: "Company" is Acme Inc.',
    ]
    assert "Vendor" not in prompt


def test_an_opinion_says_whose_it_is():
    text = f"PELL v. ORR\n\nJUSTICE ITO delivered the opinion of the Court.\n\n{FILLER}"
    text += f"\n\nJUSTICE VANCE, dissenting.\n\n{FILLER}I disagree."
    assert "Under: PELL v. ORR > JUSTICE VANCE, dissenting\n" in last_prompt(text)


def test_the_briefing_keeps_to_its_budget():
    terms = [f"T{n}" for n in range(30)]
    defining = " ".join(f'"{term}" means {"a long thing " * 9}in all;\n' for term in terms)
    prompt = last_prompt(f"{defining}\n\n{FILLER}\n\n{' '.join(terms)}.")
    assert 500 < len(prompt.partition("Use the above")[0]) < MOST_CHARACTERS + 30


def test_the_second_pass_lists_aliases():
    said = (
        '{"entities": [{"type": "PARTY", "names": ["0 Acme | Buyer", "1 Bolt"]}], "relations": []}'
    )
    llm = ScriptedLLM(script=said)
    built(options={"llm": llm, "schema": "legal"}, d="Buyer is Acme, and pays Bolt.")
    assert "0: Acme | Buyer (PARTY)" in llm.prompts[1]


def test_a_renamed_file_costs_nothing_but_another_date_is_another_question():
    llm = ScriptedLLM()
    index = new_index(llm=llm)
    for id_, date, calls in (("a", "2020", 1), ("b", "2020", 1), ("c", "2021", 2)):
        metadata = {"file_name": f"{id_}.txt", "date": date}
        index.insert(Document(id_=id_, text="Ada Lund founded Norvik.", metadata=metadata))
        assert len(llm.prompts) == calls
