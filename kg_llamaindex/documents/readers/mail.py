"""Reads e-mail messages with their attachments."""

import codecs
import mailbox
import mimetypes
import re
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from email import message_from_bytes, policy
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.parser import BytesHeaderParser
from pathlib import Path, PurePosixPath

from kg_llamaindex.documents.decoding import decode
from kg_llamaindex.documents.readers.content import Content, heading, one_line, paragraphs
from kg_llamaindex.documents.readers.html import html_content
from kg_llamaindex.errors import InputError
from kg_llamaindex.keys import digest

MAX_ATTACHMENTS = 100

ReadAttachment = Callable[[bytes, str], Content]

_HEADERS = ("From", "To", "Cc", "Date")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bqBQ]\?[^?]*\?=(?: ?=\?[^?\s]+\?[bqBQ]\?[^?]*\?=)*")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_mail(data: bytes, read_attachment: ReadAttachment) -> Content:
    """Return a message's headers, body and attachments. `read_attachment` takes a suffix."""
    if data.startswith(_MARKS):
        data = decode(data).encode()
    # The newer policy raises on the malformed addresses that real mail is full of.
    message = message_from_bytes(data.lstrip(), policy=policy.compat32)
    if not any(name in message for name in (*_HEADERS, "Subject", "Content-Type")):
        raise InputError("It has no e-mail headers. Save the message again as .eml.")
    if message.get_content_type() in _ENCRYPTED:
        raise InputError("It is encrypted, or sealed with S/MIME. Save a decrypted copy.")
    writer = _Writer(read_attachment)
    text = paragraphs(writer.message(message))
    names = (*_HEADERS, "Message-ID")
    headers = {name.lower().replace("-", "_"): _header(message, name) for name in names}
    metadata = {name: value for name, value in headers.items() if value}
    title = _header(message, "Subject")
    return Content(text, title, (), metadata, None, (*writer.unread,), writer.recognised)


def messages_in(file: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each message of a mailbox once, after its Message-ID or else a digest."""
    with file.open("rb") as stream:
        if stream.read(100).lstrip()[:5] != b"From ":
            raise InputError(
                "It does not start with a 'From ' line, as a mailbox does. Export it again."
            )
    seen: set[str] = set()
    with closing(mailbox.mbox(file, create=False)) as box:
        for data in map(box.get_bytes, box.iterkeys()):
            named = _header(BytesHeaderParser().parsebytes(data), "Message-ID").strip("<>")[:200]
            if (own := digest(data.strip().decode("latin-1"))) not in seen:
                key = named if named and named not in seen else own
                seen.update((own, key))
                yield key, re.sub(rb"(?m)^>(>*From )", rb"\1", data)


class _Writer:
    def __init__(self, read_attachment: ReadAttachment) -> None:
        self._read_attachment = read_attachment
        self._attachments = 0
        self.unread: list[str] = []
        self.recognised: tuple[int, ...] = ()

    def message(self, message: Message) -> Iterator[str]:
        yield heading(_header(message, "Subject"))
        yield from (f"{name}: {value}" for name in _HEADERS if (value := _header(message, name)))
        yield from self._part(message)

    def _part(self, part: Message) -> Iterator[str]:
        kind, payload = part.get_content_type(), part.get_payload()
        if isinstance(payload, list):
            inner = [item for item in payload if isinstance(item, Message)]
            if kind == "multipart/alternative" and inner:
                inner = [max(inner, key=_preference)]
            for item in inner:
                yield from self.message(item) if kind == "message/rfc822" else self._part(item)
        elif _is_body(part):
            yield _body(part)
        elif not kind.endswith("-signature") and not _is_decoration(part):
            yield from self._attachment(part)

    def _attachment(self, part: Message) -> Iterator[str]:
        name = _decoded(part.get_filename() or "") or f"({part.get_content_type()})"
        suffix = PurePosixPath(name).suffix if part.get_filename() else ""
        suffix = suffix or mimetypes.guess_extension(part.get_content_type()) or ""
        self._attachments += 1
        try:
            if self._attachments > MAX_ATTACHMENTS:
                raise InputError(f"Only the first {MAX_ATTACHMENTS} attachments are read.")
            content = self._read_attachment(_payload(part), suffix)
        except InputError as error:
            self.unread.append(f"the attachment {name} was not read: {error}")
        else:
            self.unread += [f"in the attachment {name}, {note}" for note in content.unread]
            self.recognised = self.recognised or (1,) * bool(content.recognised)
            yield heading(f"Attachment: {name}")
            yield content.text.strip()


def _preference(part: Message) -> int:
    """Prefer HTML: the plain form is hard-wrapped, loses tables, and is often only a stub."""
    if part.is_multipart():
        return 2
    ranks = {"text/html": 2, "text/plain": 1}
    return ranks.get(part.get_content_type(), 0) if _is_body(part) and _body(part) else -1


def _is_body(part: Message) -> bool:
    kind = part.get_content_type()
    is_attached = part.get_content_disposition() == "attachment" or part.get_filename()
    # A multipart whose boundary is missing holds its text undivided.
    return not is_attached and kind.startswith(("text/plain", "text/html", "multipart/"))


def _is_decoration(part: Message) -> bool:
    is_inline = "Content-ID" in part and part.get_content_disposition() != "attachment"
    return is_inline and part.get_content_maintype() == "image"


def _payload(part: Message) -> bytes:
    if coding := part.get("Content-Transfer-Encoding"):
        part.replace_header("Content-Transfer-Encoding", str(coding).strip())
    payload = part.get_payload(decode=True)
    return payload if isinstance(payload, bytes) else b""


def _body(part: Message) -> str:
    data = _payload(part)
    with suppress(LookupError, UnicodeError):
        data = data.decode(part.get_content_charset("utf-8")).encode()
    text = decode(data)
    if part.get_content_type() == "text/html":
        return html_content(text).text
    if str(part.get_param("format")).lower() == "flowed":
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?m)(?<!^--) \n(?![>\n])", joint, text)
    return text.strip()


def _header(message: Message, name: str) -> str:
    values = [value for key, value in message.raw_items() if key.lower() == name.lower()]
    return ", ".join(filter(None, map(_decoded, values)))


def _decoded(value: str) -> str:
    """Decode raw eight-bit text and encoded words, leaving what cannot be decoded as it is."""
    value = one_line(decode(value.encode("utf-8", "surrogateescape")))
    return one_line(_ENCODED_WORDS.sub(_words, value))


def _words(match: re.Match[str]) -> str:
    try:
        return str(make_header(decode_header(match[0])))
    except (LookupError, ValueError, HeaderParseError):
        return match[0]
