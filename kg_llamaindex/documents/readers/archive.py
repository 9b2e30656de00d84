"""Opens the ZIP archives that Office, OpenDocument and EPUB files are, within limits."""

import io
import zipfile
from typing import Any

from lxml import etree

from kg_llamaindex.documents.readers.content import real_title
from kg_llamaindex.errors import InputError

MAX_UNPACKED_BYTES = 200_000_000
MAX_PARTS = 50_000
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
ENCRYPTED = "It is encrypted. Save a copy without the password."

# lxml's stubs leave out most of what is used here.
Element = Any

_MEDIA = ("/media/", "/embeddings/", "/fonts/", "Pictures/", "/images/")
_PROPERTIES = ("docprops/core.xml", "meta.xml", ".opf")


class Archive:
    """The parts of a file, without its pictures."""

    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        parts = self._zip.infolist()
        if len(parts) > MAX_PARTS:
            raise InputError(f"It has more than {MAX_PARTS:,} parts. Split it into several files.")
        self.names = {p.filename: p for p in parts if not any(m in p.filename for m in _MEDIA)}
        if sum(part.file_size for part in self.names.values()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB, "
                "not counting pictures. Split it into several files."
            )
        manifests = (self.read(name) for name in self.names if name == "META-INF/manifest.xml")
        if any(p.flag_bits & 1 for p in parts) or any(b"encryption-data" in m for m in manifests):
            raise InputError(ENCRYPTED)

    def read(self, name: str) -> bytes:
        """Return a part. Asking for its declared size bounds the work even if that is false."""
        with self._zip.open(name) as stream:
            return stream.read(self.names[name].file_size + 1)

    def xml(self, name: str) -> Element:
        """Return a part's root element."""
        return etree.fromstring(self.read(name), etree.XMLParser(resolve_entities=False))

    def title(self) -> str:
        """Return the title among the file's properties."""
        parts = (self.xml(name) for name in self.names if name.lower().endswith(_PROPERTIES))
        return next((real_title(part.findtext(".//{*}title") or "") for part in parts), "")


def check_not_encrypted(data: bytes) -> None:
    """Refuse the container in which Office keeps a file that has a password."""
    if data.startswith(OLE_SIGNATURE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise InputError(ENCRYPTED)


def attribute(element: Element | None, name: str = "val") -> str:
    """Return an attribute in any namespace, or "" if it or the element is missing."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.rpartition("}")[2] == name), "")
