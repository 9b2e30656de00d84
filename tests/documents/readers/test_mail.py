from email.message import EmailMessage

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
    mail.add_attachment(b"\x89PNG", "image", "png", filename="photo.png")
    mail.add_attachment(message("Earlier", "Talks began."))
    content = read_content(mail.as_bytes(), ".eml")
    assert "# Attachment: Deal.PDF\n\nIt paid cash.\n\n# Earlier" in content.text
    assert content.text.endswith("Talks began.")
    assert content.unread == (
        "the attachment photo.png was not read: Its format is not supported.",
    )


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
