"""Marks, in a file's own markup, what anydoc does not keep: raised text, header rows and slides."""

import io
import re
import zipfile

from lxml import etree

from kg_llamaindex.documents.readers.archive import Archive, Element, attribute
from kg_llamaindex.documents.readers.content import LOWER, RAISE

SLIDE, HEADER = "\ufdd2", "\ufdd3"

_PART = re.compile(r"content\.xml|word/(?:document\d*|\w+notes)\.xml|ppt/\w*[sS]lides/\w+\.xml")
_RAISED_RTF = re.compile(rb"(\\super(?:\s*\\[a-z]+-?\d*)*\s)([^\\{}]+)")
_RAISED_POSITION = re.compile(r"super|[1-9]")
_IS_ON = "[not(@*[.='0' or .='false' or .='off'])]"
_HIDDEN = f"//*[name()='w:r'][*/*[name()='w:vanish']{_IS_ON}]"
_IN_HEADER = (
    f"//*[name()='w:tblHeader']{_IS_ON}/../..//*[name()='w:t']"
    "| //*[name()='a:tblPr'][@firstRow='1']/../*[name()='a:tr'][1]//*[name()='a:t']"
    "| //*[name()='table:table-header-rows']//*[name()='text:p']"
)
_SHAPE = f"""<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main">
<nvSpPr><nvPr><ph type="title"/></nvPr></nvSpPr><txBody>
<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main"><r><t>{SLIDE}</t></r></p>
</txBody></sp>"""
_OPEN = "urn:oasis:names:tc:opendocument:xmlns"
_FRAME = f"""<frame xmlns="{_OPEN}:drawing:1.0" xmlns:p="{_OPEN}:presentation:1.0" p:class="title">
<text-box><p xmlns="{_OPEN}:text:1.0">{SLIDE}</p></text-box></frame>"""


def marked_rtf(data: bytes) -> bytes:
    """Return Rich Text with its marks."""
    return _RAISED_RTF.sub(rb"\1{\\uc1\\u-560?}\2{\\uc1\\u-559?}", data)


def marked_archive(archive: Archive) -> bytes:
    """Return an archive with its marks, and without its pictures."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as copy:
        styles = _raised_styles(archive)
        for name in archive.names:
            data = archive.read(name)
            if _PART.fullmatch(name):
                root = _marked(archive.xml(name), styles)
                if name.startswith("word/") and "word/numbering.xml" in archive.names:
                    _join_lists(root, archive.xml("word/numbering.xml"))
                data = etree.tostring(root, encoding="utf-8")
            copy.writestr(name, data)
    return buffer.getvalue()


def _join_lists(root: Element, numbering: Element) -> None:
    """Word counts on through the instances of one list, where anydoc would count each from 1."""
    instances = {attribute(own, "numId"): own for own in numbering.iterfind("{*}num")}
    counting: dict[str, str] = {}
    for use in root.iter("{*}numId"):
        if (instance := instances.get(id_ := attribute(use))) is not None:
            list_ = attribute(instance.find("{*}abstractNumId"))
            if instance.find("{*}lvlOverride") is not None:
                counting[list_] = id_
            use.set(use.keys()[0], counting.setdefault(list_, id_))


def _raised_styles(archive: Archive) -> set[str]:
    parts = [archive.xml(n) for n in archive.names if n.endswith(("styles.xml", "content.xml"))]
    return {
        attribute(style, "styleId") or attribute(style, "name")
        for part in parts
        for style in part.iter("{*}style")
        if _RAISED_POSITION.match(
            attribute(style.find("{*}text-properties"), "text-position")
            or attribute(style.find("{*}rPr/{*}vertAlign"))
        )
    }


def _marked(root: Element, styles: set[str]) -> Element:
    for span in root.iter("{*}span"):
        if attribute(span, "style-name") in styles:
            span.text, span.tail = RAISE + (span.text or ""), LOWER + (span.tail or "")
    for settings in root.iter("{*}rPr"):
        position = settings.get("baseline") or attribute(settings.find("{*}vertAlign"))
        if _RAISED_POSITION.match(position) or attribute(settings.find("{*}rStyle")) in styles:
            for text in settings.itersiblings("{*}t"):
                text.text = RAISE + (text.text or "") + LOWER
    for hidden in root.xpath(_HIDDEN):
        hidden.getparent().remove(hidden)
    for text in root.xpath(_IN_HEADER):
        text.text = HEADER + (text.text or "")
    for shapes in root.iterfind("{*}cSld/{*}spTree") if root.tag.endswith("}sld") else ():
        titles = shapes.xpath("*[*/*/*[local-name()='ph'][@type='title' or @type='ctrTitle']]")
        shapes[0:0] = [etree.fromstring(_SHAPE), *titles]
    for page in root.iterfind("{*}body/{*}presentation/{*}page"):
        page.insert(0, etree.fromstring(_FRAME))
    return root
