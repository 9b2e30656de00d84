"""Opens the ZIP archives that Office files are, within limits."""

import io
import posixpath
import zipfile
import zlib
from typing import Any
from urllib.parse import unquote

from lxml import etree

from kg_llamaindex.documents.readers.content import real_title
from kg_llamaindex.errors import InputError

MAX_UNPACKED_BYTES = 200_000_000
MAX_PARTS = 50_000
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"

# lxml's stubs leave out most of what is used here.
Element = Any

_ENCRYPTED = "It is encrypted. Save a copy without the password."
_MEDIA = ("/media/", "/embeddings/", "/fonts/", "Pictures/")


class Archive:
    """The XML parts of an Office file, and the relations between them."""

    def __init__(self, data: bytes, suffix: str) -> None:
        self._suffix = suffix
        if data.startswith(OLE_SIGNATURE):
            check_not_encrypted(data)
            raise InputError(f"It is in the old Office format. Open it, and save it as {suffix}.")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except zipfile.BadZipFile as error:
            raise self.damaged() from error
        parts = self._zip.infolist()
        if len(parts) > MAX_PARTS:
            raise InputError(f"It has more than {MAX_PARTS:,} parts. Split it into several files.")
        if any(part.flag_bits & 1 for part in parts):
            raise InputError(_ENCRYPTED)
        self._parts = {part.filename.replace("\\", "/").lower(): part for part in parts}
        self._left = MAX_UNPACKED_BYTES
        _check_size(
            sum(part.file_size for part in parts if not any(m in part.filename for m in _MEDIA))
        )

    def damaged(self) -> InputError:
        """Return the error for a file that is not what its suffix says."""
        return InputError(f"It is damaged or is not a {self._suffix} file. Save it again.")

    def names(self) -> list[str]:
        """Return the names of the parts, in lower case."""
        return list(self._parts)

    def read(self, name: str) -> bytes:
        """Return a part. One that is read twice counts twice towards the limit."""
        if (part := self._parts.get(name.lower())) is None:
            raise self.damaged()
        self._left -= part.file_size
        _check_size(MAX_UNPACKED_BYTES - self._left)
        try:
            with self._zip.open(part) as stream:
                # Asking for the declared size bounds the work even if the declaration is false.
                return stream.read(part.file_size + 1)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise self.damaged() from error

    def xml(self, name: str) -> Element:
        """Return a part's root element, without the copies that are meant for old programs."""
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        try:
            root = etree.fromstring(self.read(name), parser)
        except etree.XMLSyntaxError as error:
            raise self.damaged() from error
        etree.strip_elements(root, "{*}Fallback")
        return root

    def related(self, name: str, kind: str) -> dict[str, str]:
        """Return the parts of one kind that a part refers to, by id. The package is named ""."""
        folder, base = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{base}.rels")
        if listing.lower() not in self._parts:
            return {}
        targets = {
            relation.get("Id"): posixpath.join("/", folder, unquote(relation.get("Target", "")))
            for relation in self.xml(listing)
            if relation.get("Type", "").endswith(f"/{kind}")
        }
        parts = {id_: posixpath.normpath(path).lstrip("/") for id_, path in targets.items()}
        return {id_: part for id_, part in parts.items() if part.lower() in self._parts}

    def main(self, tag: str) -> tuple[str, Element]:
        """Return the name and root of the main part, which has to be of the given kind."""
        for name in self.related("", "officeDocument").values():
            if local_name(root := self.xml(name)) == tag:
                return name, root
        raise self.damaged()

    def title(self) -> str:
        """Return the title among the file's properties."""
        parts = self.related("", "core-properties").values()
        return next((real_title(self.xml(part).findtext("{*}title") or "") for part in parts), "")


def check_not_encrypted(data: bytes) -> None:
    """Refuse the container in which Office keeps a file that has a password."""
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise InputError(_ENCRYPTED)


def local_name(element: Element) -> str:
    """Return a tag without its namespace, which differs between strict and transitional files."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: Element | None, name: str = "val") -> str:
    """Return an attribute in any namespace, or "" if it or the element is missing."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.endswith(f"}}{name}")), "")


def _check_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB, "
            "not counting pictures. Split it into several files."
        )
