import io
import random

import pytest

from kg_llamaindex.documents.decoding import decode, decode_stream
from kg_llamaindex.errors import InputError

CHINESE = "张伟在北京创办了一家公司。\n"
JAPANESE = "田中さんは東京で会社を設立しました。\n"
RUSSIAN = "Иван Петров основал компанию в Москве.\n"
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((text, name) for name in UNICODE for text in ("Müller\n", CHINESE, RUSSIAN)),
        ("Müller", "cp1252"),
        ("“Acme” paid €5 – it’s Müller’s.", "cp1252"),
        ("José Muñoz, Søren Ågård, François and Zoë met in São Paulo.", "cp1252"),
        ("Größe à côté", "cp1252"),
        ("Jürgen Müller wohnt in Köln.", "mac_roman"),
        ("Jürgen Müller wohnt in Köln.", "cp850"),
        ("Lech Wałęsa mieszka w Gdańsku.", "cp1250"),
        ("Antonín Dvořák napsal několik děl.", "cp1250"),
        ("Ayşe Yılmaz Muğla şehrinde çalışıyor.", "cp1254"),
        (RUSSIAN, "cp1251"),
        (CHINESE, "gbk"),
        ("name,city\n张伟,北京\n", "gbk"),
        ("張偉在台北創辦了一家公司。", "big5"),
        (JAPANESE, "shift_jis"),
        (JAPANESE, "euc_jp"),
        (JAPANESE, "iso2022_jp"),
        ("김민수는 서울에서 회사를 세웠다.", "euc_kr"),
        ("Ο Γιώργος ίδρυσε μια εταιρεία στην Αθήνα και εργάζεται εκεί.", "cp1253"),
    ],
)
def test_the_encoding_is_detected(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\r\r\n"])
def test_line_ends_become_newlines(line_end):
    assert decode(f"a{line_end}{line_end}b".encode()) == "a\n\nb"


def test_stray_and_padding_nuls_are_removed():
    assert decode("Müller\0 left.\n".encode() + bytes(500)) == "Müller left.\n"


def test_a_stream_is_utf8_until_it_shows_otherwise():
    text = "plain\n" * 300_000 + CHINESE
    assert "".join(decode_stream(io.BytesIO(text.encode()))) == text
    with pytest.raises(InputError, match="Save it as UTF-8"):
        list(decode_stream(io.BytesIO(text.encode("gbk"))))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (random.Random(1).randbytes(3000), "binary data"),
        (bytes(100), "binary data"),
        (b"\x7fELF\x02\x01\x01" + bytes(9) + b"\x03\0>\0\x01\0\0\0\x10k", "binary data"),
        (b"%PDF-1.7\n", "application/pdf"),
        (b"PK\x03\x04", "application/zip"),
    ],
    ids=["noise", "zeros", "program", "pdf", "zip"],
)
def test_binary_data_is_refused_with_its_kind(data, cause):
    with pytest.raises(InputError, match=cause):
        decode(data)
