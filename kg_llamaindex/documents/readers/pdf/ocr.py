"""Recognises the lines in a picture of a page."""

import logging
from functools import cache
from typing import Any

from kg_llamaindex.documents.readers.pdf.lines import Line
from kg_llamaindex.errors import MissingExtraError


def recognised(picture: Any, scale: float) -> list[Line]:
    """Return the pieces of text in a Pillow image, which has `scale` pixels to a point."""
    found = _engine()(picture.convert("RGB"))
    if not found.txts:
        return []
    boxes = [(box.min(axis=0) / scale, box.max(axis=0) / scale) for box in found.boxes]
    heights = sorted(high[1] - low[1] for low, high in boxes)
    # A box's height follows its letters, so it says little about the size of the type.
    size = 0.8 * float(heights[len(heights) // 2])
    margin = size / 3
    return [
        Line(
            text.strip(),
            float(low[0]) + margin,
            float(high[0]) - margin,
            float(low[1] + high[1]) / 2,
            size,
            0,
        )
        for text, (low, high) in zip(found.txts, boxes, strict=True)
        if text.strip()
    ]


@cache
def _engine() -> Any:
    try:
        from rapidocr import RapidOCR
    except ImportError as error:
        raise MissingExtraError("Reading a scan", "ocr") from error
    logging.getLogger("RapidOCR").disabled = True
    return RapidOCR(params={"Global.log_level": "critical"})
