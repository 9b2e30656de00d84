import io
import sys

import pytest
from PIL import Image, ImageDraw

from kg_llamaindex.documents.readers.pdf import ocr
from kg_llamaindex.documents.readers.suffixes import read_content
from kg_llamaindex.errors import InputError
from tests.documents.readers.builders import column, pdf
from tests.support.graphs import new_index, rows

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
    assert content.unread == ("page 2 is a picture with no words in it",)


@pytest.mark.parametrize(
    ("title", "kept"), [("Mergers", "Mergers"), ("Microsoft Word - a.doc", "")]
)
def test_only_a_real_title_is_kept(title, kept):
    assert read(column("Text."), title=title).title == kept


ENCRYPTION = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf([IMAGE]), "no words in it"),
        (pdf(column("Secret."), trailer=ENCRYPTION), "encrypted"),
        (pdf(column("Cut short."))[:60], "damaged"),
    ],
    ids=["scan", "encrypted", "truncated"],
)
def test_an_unreadable_pdf_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_content(data, ".pdf")


TABLE = [("Name", "Firm", "Pay"), ("Ada Lund", "Norvik", "$12"), ("Bo Ek", "Halden Group", "7")]
ROWS = ["Name: Ada Lund; Firm: Norvik; Pay: $12", "Name: Bo Ek; Firm: Halden Group; Pay: 7"]


def cells(rows, top=700):
    return [
        (x, top - 14 * at, text)
        for at, row in enumerate(rows)
        for x, text in zip((72, 200, 330), row, strict=True)
        if text
    ]


@pytest.mark.parametrize("draw", [list, sorted], ids=["by rows", "by columns"])
def test_a_table_gives_a_paragraph_a_row_however_it_was_drawn(draw):
    page = [(72, 740, "The staff of the firms are listed here."), *draw(cells(TABLE))]
    assert read(page).text.split("\n\n")[1:] == ROWS


@pytest.mark.parametrize("repeats_header", [False, True])
def test_a_table_keeps_its_names_on_the_next_page(repeats_header):
    rest = [*TABLE[:repeats_header], ("Cy Dahl", "", "9")]
    rest += [("Di Moe", "Tern", "3")]
    content = read(cells(TABLE, top=100), cells(rest))
    later = ["Name: Cy Dahl; Pay: 9", "Name: Di Moe; Firm: Tern; Pay: 3"]
    assert content.text.split("\n\n") == ROWS + later
    assert content.text[content.pages[1] :].startswith(later[0])


def test_rules_say_where_a_row_of_wrapped_cells_ends():
    rows = [TABLE[0], ("Ada", "Norvik", "$12"), ("Lund", "Marine", ""), TABLE[2]]
    boxes = [f"70 {low} 300 {high} re S" for low, high in ((696, 14), (668, 28), (654, 14))]
    text = read(cells(rows) + boxes).text
    assert text.split("\n\n") == [ROWS[0].replace("Norvik", "Norvik Marine"), ROWS[1]]


def test_headings_that_were_drawn_last_come_before_their_text():
    page = [(72, 680, "It earns two points."), (72, 600, "It earns none.")]
    page += [(72, 700, "Gold", 14), (72, 620, "Basic", 14)]
    assert read(page).text == "# Gold\n\nIt earns two points.\n\n# Basic\n\nIt earns none."


def test_raised_and_struck_words():
    page = [(72, 700, "Ada Lund"), (120, 704, "1", 6), (130, 700, "sold 10"), (172, 704, "6", 6)]
    page += [(182, 700, "red blue cells."), "182 703 m 200 703 l S"]
    assert read(page).text == "Ada Lund[1] sold 10⁶ blue cells."


def scan(text, kind):
    picture, buffer = Image.new("RGB", (1200, 1600), "white"), io.BytesIO()
    ImageDraw.Draw(picture).text((100, 200), text, "black", font_size=40)
    picture.save(buffer, kind)
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["pdf", "png"])
def test_a_scan_is_recognised_and_its_evidence_says_so(kind, tmp_path):
    (file := tmp_path / f"scan.{kind}").write_bytes(scan("Ada Lund founded Norvik.", kind))
    index = new_index()
    index.insert_documents(index.read_files([file]))
    [evidence] = rows(index, "edge")[0]["evidence"]
    assert (evidence["text"], evidence["page"]) == ("Ada Lund founded Norvik.", 1)
    assert "recognised text" in evidence["notes"]


def test_without_the_extra_a_scan_names_it(monkeypatch):
    ocr._engine.cache_clear()
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    for data, suffix in ((pdf([IMAGE]), ".pdf"), (scan("Words", "png"), ".png")):
        with pytest.raises(InputError, match=r"pip install .*\[ocr\]"):
            read_content(data, suffix)
    assert "[ocr]" in read(column("One."), [IMAGE]).unread[0]


def test_pages_that_stand_alone_keep_the_lines_that_all_have():
    def invoice(number):
        return [(72, 750, f"Invoice {number}"), (72, 720, "Seller: Norvik"), (72, 600, "Pay now.")]

    text = read(invoice(1001), invoice(1002)).text
    assert "Invoice 1001" in text and "Invoice 1002" in text and text.count("Norvik") == 2
