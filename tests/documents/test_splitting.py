import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kg_llamaindex.documents.chunks import chunk_spans, split_document
from kg_llamaindex.documents.sentences import MAX_SENTENCE, sentence_spans

TEXT = st.lists(
    st.sampled_from(
        ["Ada", "Dr.", "went.", " ", " ", "\n", "\n\n", "# ", "他。", "😀", "\r\n", "\0", "(", '"']
    ),
    max_size=200,
).map("".join)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Dahl joined Acme Inc. in 2019.", "She left at 5 p.m. on Friday."],
        ["See Pell v. Orr, 536 U. S. 545, 550 (2002).", "It cites 18 U.S.C. § 924(c)."],
        ["Pell, 457 F. App'x 348 (4th Cir. 2011), agrees.", "No. 11-933 was argued."],
        ["PELL v. ORR is a case.", "It was argued\nin May."],
        ["(c) It is a list item.", "It has two sentences."],
        ["- It is a bullet.", "So is this."],
        ["Tom J. Watt, Sr., left.[23][24]", "He came back."],
    ],
)
def test_abbreviations_citations_and_wrapping_do_not_end_a_sentence(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


def test_chinese_is_split_at_its_own_marks():
    assert sentence_spans("他创立了公司。她在北京工作！") == ((0, 7), (7, 14))


def test_headings_and_list_items_stand_alone():
    text = "# Title\nFirst line\n- one\n- two\n\nLast"
    found = [text[start:end] for start, end in sentence_spans(text)]
    assert found == ["# Title", "First line", "- one", "- two", "Last"]


def test_text_without_stops_is_still_cut():
    assert max(end - start for start, end in sentence_spans("word " * 5000)) <= MAX_SENTENCE


@given(TEXT)
def test_sentences_hold_all_the_text_in_order(text):
    pieces = [text[start:end] for start, end in sentence_spans(text)]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(piece == piece.strip() and piece for piece in pieces)


@given(TEXT)
def test_chunks_cover_the_document(text):
    joined = "".join(text[start:end] for start, end in chunk_spans(text, 100))
    assert joined == (text if text.strip() else "")


def test_an_early_insertion_leaves_later_chunks_as_they_are():
    chance = random.Random(1)
    paragraphs = [f"Item {chance.random()} is here. " * chance.randint(2, 12) for _ in range(300)]
    before = split_document("d", "\n\n".join(paragraphs), 2000)
    after = split_document("d", "\n\n".join(["Something new.", *paragraphs]), 2000)
    assert len(before) > 40
    assert [chunk.id for chunk in before[2:]] == [chunk.id for chunk in after[-len(before) + 2 :]]
