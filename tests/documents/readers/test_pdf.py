import pytest

from kg_llamaindex.documents.readers.suffixes import read_content
from kg_llamaindex.errors import InputError
from tests.documents.readers.builders import column, pdf

IMAGE = "q 100 0 0 100 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"


def read(*pages, **options):
    return read_content(pdf(*pages, **options), ".pdf")


def test_wrapped_lines_are_joined_and_paragraphs_kept_apart():
    page = [(72, 730, "History", 16)]
    page += column(
        "Müller founded the company in", "Köln.", "It makes turbines for ships and", "dams."
    )
    assert read(page).text == (
        "# History\n\nMüller founded the company in Köln.\n\nIt makes turbines for ships and dams."
    )


def test_line_end_hyphens_go_unless_they_belong_to_the_word():
    page = column(
        "A third-party firm began the inves-",
        "tigation, and then another third-",
        "party firm in the town of Baden-",
        "Baden ended it.",
    )
    assert read(page).text == (
        "A third-party firm began the investigation, and then another third-party firm "
        "in the town of Baden-Baden ended it."
    )


def test_a_sentence_runs_across_pages_without_their_heads_and_numbers():
    bodies = [
        ("The court heard the appeal and", "then it overruled Michigan v."),
        ("Jackson, which had stood for a", "long time as the settled rule"),
        ("in every state.",),
    ]
    pages = [
        [(72, 750, f"Annual Report {number}"), *column(*body), (300, 40, f"- {number} -")]
        for number, body in enumerate(bodies, 1)
    ]
    content = read(*pages)
    assert content.text == " ".join(line for body in bodies for line in body)
    assert [content.text[offset:][:7] for offset in content.pages] == [
        "The cou",
        "Jackson",
        "in ever",
    ]


def test_a_footnote_stays_on_its_page_and_out_of_the_sentence():
    first = column("Acme bought Globex in the spring", "of that year, and soon afterwards")
    content = read([*first, (72, 100, "1 See the filing.", 7)], column("sold it to Initech."))
    assert content.text == (
        "1 See the filing.\n\n"
        "Acme bought Globex in the spring of that year, and soon afterwards sold it to Initech."
    )
    assert content.text[content.pages[1] :] == "sold it to Initech."


@pytest.mark.parametrize("is_drawn_across", [False, True])
def test_columns_are_read_one_after_the_other(is_drawn_across):
    left = column(
        "Ada wrote the very first",
        "program for an engine that",
        "was never built, and she",
        "then sent all her notes",
    )
    right = column(
        "to a journal in the city",
        "where they were printed in",
        "full and read by a few",
        "of her closest friends.",
        x=320,
    )
    across = [line for pair in zip(left, right, strict=True) for line in pair]
    text = read(across if is_drawn_across else left + right).text
    assert text == " ".join(line[2] for line in left + right)


def test_clause_numbers_drawn_apart_rejoin_their_clauses():
    page = [
        (72, 700, "2.1"),
        (72, 660, "2.2"),
        (100, 700, "Acme pays."),
        (100, 660, "Globex ships."),
    ]
    assert read(page).text == "2.1 Acme pays.\n\n2.2 Globex ships."


def test_a_scanned_page_is_noted_and_keeps_its_number():
    content = read(column("One."), [IMAGE], column("Three."))
    assert (content.text, content.pages) == ("One.\n\nThree.", (0, 6, 6))
    assert content.unread == ("page 2 is an image with no text layer",)


@pytest.mark.parametrize(
    ("title", "kept"), [("Mergers", "Mergers"), ("Microsoft Word - a.doc", "")]
)
def test_only_a_real_title_is_kept(title, kept):
    assert read(column("Text."), title=title).title == kept


ENCRYPTION = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf([IMAGE]), "no text layer"),
        (pdf(column("Secret."), trailer=ENCRYPTION), "encrypted"),
        (pdf(column("Cut short."))[:60], "damaged"),
    ],
    ids=["scan", "encrypted", "truncated"],
)
def test_an_unreadable_pdf_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_content(data, ".pdf")
