"""Writes small PDF and Office files."""

import io
import zipfile

OFFICE = "http://schemas.openxmlformats.org"
RELATION = f"{OFFICE}/officeDocument/2006/relationships"
NAMESPACES = (
    f'xmlns:w="{OFFICE}/wordprocessingml/2006/main" xmlns:r="{RELATION}" '
    f'xmlns:p="{OFFICE}/presentationml/2006/main" xmlns:a="{OFFICE}/drawingml/2006/main" '
    f'xmlns:mc="{OFFICE}/markup-compatibility/2006"'
)


def pdf(*pages, title="", trailer=""):
    """Each page is a list of (x, y, text) or (x, y, text, size), in the order of drawing."""
    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding>>",
        f"<</Title({title})>>",
    ]
    for page in pages:
        stream = "\n".join(item if isinstance(item, str) else _drawn(*item) for item in page)
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<</Size {size}/Root 1 0 R/Info 4 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n{table}{end}".encode("cp1252")


def _drawn(x, y, text, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET"


def column(*lines, x=72, top=700, size=10):
    return [(x, top - 1.2 * size * index, line, size) for index, line in enumerate(lines)]


def zipped(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def relations(*targets):
    """Each target is (kind, path), and gets the id r0, r1 and so on."""
    items = "".join(
        f'<Relationship Id="r{index}" Type="{RELATION}/{kind}" Target="{path}"/>'
        for index, (kind, path) in enumerate(targets)
    )
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{items}</Relationships>'


def docx(body, **parts):
    return zipped(
        {
            "_rels/.rels": relations(("officeDocument", "word/document.xml")),
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": relations(*((kind, f"{kind}.xml") for kind in parts)),
        }
        | {f"word/{k}.xml": f"<w:{k} {NAMESPACES}>{xml}</w:{k}>" for k, xml in parts.items()}
    )


def _shapes(xml):
    return f"<p:cSld><p:spTree>{xml}</p:spTree></p:cSld>"


def pptx(*slides, notes=""):
    """The parts are numbered against the order of the slides. The first slide has the notes."""
    names = [f"slides/slide{len(slides) - index}.xml" for index in range(len(slides))]
    ids = "".join(f'<p:sldId id="{256 + n}" r:id="r{n}"/>' for n in range(len(slides)))
    return zipped(
        {
            "_rels/.rels": relations(("officeDocument", "ppt/presentation.xml")),
            "ppt/presentation.xml": (
                f"<p:presentation {NAMESPACES}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>"
            ),
            "ppt/_rels/presentation.xml.rels": relations(*(("slide", name) for name in names)),
            f"ppt/slides/_rels/slide{len(slides)}.xml.rels": relations(("notesSlide", "../n.xml")),
            "ppt/n.xml": f"<p:notes {NAMESPACES}>{_shapes(notes)}</p:notes>",
        }
        | {
            f"ppt/{name}": f"<p:sld {NAMESPACES}>{_shapes(xml)}</p:sld>"
            for name, xml in zip(names, slides, strict=True)
        }
    )


def xlsx(sheets, hidden=()):
    """Each sheet maps references such as "A1", in order, to values."""
    main = f'xmlns="{OFFICE}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    listed = "".join(
        f'<sheet name="{name}" sheetId="{index + 1}" r:id="r{index}" '
        f'state="{"hidden" if name in hidden else "visible"}"/>'
        for index, name in enumerate(sheets)
    )
    paths = [f"worksheets/sheet{index}.xml" for index in range(len(sheets))]
    parts = {
        "_rels/.rels": relations(("officeDocument", "xl/workbook.xml")),
        "xl/workbook.xml": f"<workbook {main}><sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": relations(*(("worksheet", path) for path in paths)),
    }
    for path, cells in zip(paths, sheets.values(), strict=True):
        row = "".join(
            f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
            if isinstance(value, str)
            else f'<c r="{place}"><v>{value}</v></c>'
            for place, value in cells.items()
        )
        parts[f"xl/{path}"] = (
            f"<worksheet {main}><sheetData><row>{row}</row></sheetData></worksheet>"
        )
    return zipped(parts)
