import pytest

from kg_llamaindex.claims import Mention
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.grounding.naming import names
from kg_llamaindex.grounding.negation import denial

ADA, NORVIK, TESSEL = (
    Mention("Ada Lund", "PERSON"),
    Mention("Norvik Marine", "ORG"),
    Mention("Tessel", "ORG"),
)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("JÜRGEN MØLLER spoke.", "Jurgen Moller"),
        ("She met J.R. Ek.", "J. R. Ek"),
        ("It opened on 3rd March 1999.", "1999-03-03"),
        ("It opened on 03.04.1999.", "April 3, 1999"),
        ("It made $2.5 million.", "2500000"),
        ("It has 1,200 staff.", "1200.0"),
        ("It has twenty-one ships.", "21"),
        ("It is 1.234,5 m long.", "1234.5 (metres)"),
        ("It is in the U.S.", "United States"),
        ("The World Health Organization agreed.", "WHO"),
        ("An Italian firm.", "Italy"),
        ("Norvik grew.", "Norvik Ltd."),
        ("Java is crowded.", "Java_(island)"),
        ("Inter-\nnational Paper grew.", "International Paper"),
        ("王伟创立了华星。", "华星有限公司"),
    ],
)
def test_a_name_is_found_in_another_spelling(text, name):
    assert names(text, name)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Adam left.", "Ada"),
        ("Oslo University grew.", "Uppsala University"),
        ("It opened in 1998.", "1999"),
        ("It is 5.2 m long.", "5"),
        ("Apollo 11 flew.", "Apollo 13"),
        ("Paris is in France.", "Paris, Texas"),
        ("They told us so.", "United States"),
        ("Austria joined.", "Australia"),
    ],
)
def test_another_name_is_not_taken_for_it(text, name):
    assert not names(text, name)


def unnamed(text, *ends, title=""):
    """The evidence is what follows the bar."""
    start = text.index("|")
    return Grounder(text.replace("|", ""), title).unnamed([(start, len(text) - 1)], *ends)


@pytest.mark.parametrize(
    "text",
    [
        "Ada Lund is rich. |Ms. Lund founded Norvik Marine.",
        "Ada Lund is rich. |She founded Norvik Marine.",
        "Norvik Marine grew. |Ada Lund leads the company.",
        "Norvik Marine (NM) grew. " + "It rained. " * 80 + "|Ada Lund leads NM.",
        'Norvik Marine, a Norwegian firm ("Vendor"), sells. |Ada Lund leads Vendor.',
        "# Norvik Marine\n\n" + "Rain fell. " * 80 + "|Chief executive: Ada Lund.",
    ],
)
def test_short_forms_pronouns_defined_terms_and_the_subject_ground_an_end(text):
    assert unnamed(text, ADA, NORVIK) == []


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("Rain fell. |She founded Norvik Marine.", [ADA]),
        ("Rain fell. |Bo Lund founded Norvik Marine.", [ADA]),
        ("Ada Lund is rich. |It bought Norvik Marine.", [ADA]),
        ("Rain fell. Ada Lund came. " + "Rain fell. " * 80 + "|She founded Norvik Marine.", [ADA]),
        ("Ada Lund founded Norvik Marine. |Rain fell.", [ADA, NORVIK]),
    ],
)
def test_a_reference_needs_something_fitting_to_refer_to(text, missing):
    assert unnamed(text, ADA, NORVIK) == missing


def test_the_shortest_run_that_names_both_ends_is_located():
    text = "Ada Lund came. Rain fell. Snow fell. Tessel grew. Ada Lund left. Rain fell."
    assert text[slice(*Grounder(text).locate(ADA, TESSEL))] == "Tessel grew. Ada Lund left."


def test_a_quote_is_aligned_across_spacing_quote_marks_ligatures_and_hyphenation():
    text = "So. “Ada  Lund” ﬁrst es-\ntablished Tessel. End."
    span = Grounder(text).align('"Ada Lund" first established Tessel.', ADA, TESSEL)
    assert text[slice(*span)] == text[4:-5]
    assert Grounder(text).align("Ada Lund sold Tessel.", ADA, TESSEL) is None


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Norvik Marine did not acquire Tessel.", "NEGATED"),
        ("Norvik Marine hasn’t bought Tessel.", "NEGATED"),
        ("Norvik Marine declined to acquire Tessel.", "NEGATED"),
        ("Norvik Marine did not, however, acquire Tessel.", "NEGATED"),
        ("Norvik Marine bought Halden, not Tessel.", "NEGATED"),
        ("Tessel was never acquired by Norvik Marine.", "NEGATED"),
        ("Norvik Marine denied that it bought Tessel.", "NEGATED"),
        ("Norvik Marine may acquire Tessel.", "HYPOTHETICAL"),
        ("Norvik Marine plans to buy Tessel.", "HYPOTHETICAL"),
        ("Norvik Marine is thinking of buying Tessel.", "HYPOTHETICAL"),
        ("If Norvik Marine buys Tessel, prices will rise.", "HYPOTHETICAL"),
        ("Buying Tessel would ruin Norvik Marine.", "HYPOTHETICAL"),
        ("Norvik Marine did not buy or acquire Tessel.", "NEGATED"),
        ("Norvik Marine has no plans to buy Tessel.", "NEGATED"),
        ("Norvik Marine's buying of Tessel never happened.", "NEGATED"),
        ("Tessel was not, in the event, acquired by Norvik Marine.", "NEGATED"),
        ("Norvik Marine sold a plant to buy Tessel.", None),
        ("The not-for-profit Norvik Marine bought Tessel.", None),
        ("Norvik Marine declined to comment on buying Tessel.", None),
        ("It is no secret that Norvik Marine bought Tessel.", None),
        ("In May Norvik Marine acquired Tessel.", None),
        ("Norvik Marine not only acquired Tessel but grew.", None),
        ("Norvik Marine did not buy Halden but bought Tessel.", None),
        ("Norvik Marine bought Tessel, which was not cheap.", None),
        ("Norvik Marine, which had no cash, acquired Tessel.", None),
        ("Norvik Marine would later acquire Tessel.", None),
        ("It was not easy. Norvik Marine acquired Tessel.", None),
    ],
)
def test_denials_and_possibilities_are_told_from_statements(text, code):
    objection = denial(text, ["acquire", "buy"], NORVIK, TESSEL)
    assert (objection and objection.code) == code
