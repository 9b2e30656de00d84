"""Reads Outlook's messages, by way of the e-mail that each stands for."""

from email.message import EmailMessage
from email.utils import format_datetime

from oxmsg import Message

from kg_llamaindex.documents.readers.content import Content, one_line
from kg_llamaindex.documents.readers.mail import ReadAttachment, read_mail

_DISPLAY_TO, _DISPLAY_CC = 0x0E04, 0x0E03


def read_outlook(data: bytes, read_attachment: ReadAttachment) -> Content:
    """Return a message's headers, body and attachments."""
    saved, mail = Message.load(data), EmailMessage()
    sent = {name.title(): value for name, value in saved.message_headers.items()}
    headers = {
        "Subject": saved.subject,
        "From": saved.sender,
        "To": sent.get("To") or saved.properties.str_prop_value(_DISPLAY_TO),
        "Cc": sent.get("Cc") or saved.properties.str_prop_value(_DISPLAY_CC),
        "Date": sent.get("Date") or (saved.sent_date and format_datetime(saved.sent_date)),
    }
    mail.set_content(saved.html_body or saved.body or "", "html" if saved.html_body else "plain")
    for file in saved.attachments:
        name = one_line(file.file_name or "(an Outlook item)")
        mail.add_attachment(file.file_bytes or b"", "application", "octet-stream", filename=name)
    lines = "".join(f"{name}: {one_line(value)}\n" for name, value in headers.items() if value)
    return read_mail(lines.encode() + mail.as_bytes(), read_attachment)
