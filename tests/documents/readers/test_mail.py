from email.message import EmailMessage
from pathlib import Path

import pytest

from kg_llamaindex.documents.readers.suffixes import read_content
from kg_llamaindex.errors import InputError
from tests.documents.readers.builders import column, pdf


def message(subject="Grüße", body="Acme bought Globex."):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = subject, "Jürgen Müller <jm@example.com>"
    mail.set_content(body, charset="iso-8859-1")
    return mail


def test_headers_are_decoded_and_one_alternative_is_read():
    mail = message()
    mail.add_alternative("<p>Acme bought <b>Globex</b>.</p>", subtype="html")
    content = read_content(mail.as_bytes(), ".eml")
    assert content.text == "# Grüße\n\nFrom: Jürgen Müller <jm@example.com>\n\nAcme bought Globex."
    assert (content.title, content.metadata) == (
        "Grüße",
        {"from": "Jürgen Müller <jm@example.com>"},
    )


def test_attachments_are_read_or_noted():
    mail = message()
    mail.add_attachment(pdf(column("It paid cash.")), "application", "pdf", filename="Deal.PDF")
    mail.add_attachment(b"PK", "application", "zip", filename="all.zip")
    mail.add_attachment(message("Earlier", "Talks began."))
    content = read_content(mail.as_bytes(), ".eml")
    assert "# Attachment: Deal.PDF\n\nIt paid cash.\n\n# Earlier" in content.text
    assert content.text.endswith("Talks began.")
    assert content.unread == ("the attachment all.zip was not read: Its format is not supported.",)


def test_raw_eight_bit_headers_and_flowed_text_are_read():
    data = "Subject: Köln\r\nContent-Type: text/plain; format=flowed\r\n\r\nMüller \r\nleft.\r\n"
    assert read_content(data.encode("cp1252"), ".eml").text == "# Köln\n\nMüller left."


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Just words.", "no e-mail headers"),
        (b"Content-Type: multipart/encrypted\n\n", "encrypted"),
    ],
)
def test_an_unreadable_message_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read_content(data, ".eml")


def test_a_short_body_is_read_in_its_declared_encoding():
    data = "Content-Type: text/plain; charset=iso-8859-2\n\nŁoś".encode("iso-8859-2")
    assert read_content(data, ".eml").text == "Łoś"


def test_an_outlook_message_is_read_like_any_other():
    content = read_content(Path(__file__).with_name("message.msg").read_bytes(), ".MSG")
    assert content.text.split("\n\n") == [
        "# Tromsø",
        'From: "Ada Lund" <ada@example.org>',
        "To: Jürgen Müller",
        "Halden bought Norvik in Tromsø.",
        "# Attachment: terms.txt",
        "It paid cash.",
    ]
