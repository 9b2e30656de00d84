"""Takes claims back from a node that other code has had, without losing track of any."""

from collections.abc import Sequence
from copy import copy

import msgspec
from llama_index.core.graph_stores.types import KG_NODES_KEY, EntityNode
from llama_index.core.schema import BaseNode, MetadataMode
from msgspec.structs import replace

from kg_llamaindex.claims import Claim, Code, Data, Extraction, Objection
from kg_llamaindex.extraction import nodes
from kg_llamaindex.grounding.grounder import Grounder
from kg_llamaindex.keys import digest


class _Receipt(Data, frozen=True):
    text: str
    recipe: str
    said: Extraction


def sign(node: BaseNode, recipe: str, screened: Extraction) -> None:
    """Note on a node what was extracted from it, so that it is not paid for again."""
    receipt = _Receipt(digest(node.get_content(MetadataMode.NONE)), recipe, screened)
    nodes.note(node, nodes.RECEIPT_KEY, msgspec.json.encode(receipt).decode())


def is_signed(node: BaseNode, recipe: str) -> bool:
    """Tell whether a node still has the results of this very extraction."""
    receipt = _receipt_of(node)
    return receipt is not None and receipt.recipe == recipe and KG_NODES_KEY in node.metadata


def brought_by(node: BaseNode) -> Extraction | None:
    """Return the claims that a node comes with, if any extractor has been over it."""
    receipt, held = _receipt_of(node), node.metadata.get(KG_NODES_KEY)
    if held is not None:
        # Reading may turn dicts into objects, and a pipeline's cache may share them.
        node = node.model_copy(update={"metadata": {k: copy(v) for k, v in node.metadata.items()}})
    if receipt:
        return taken_back(node, receipt.said, "The pipeline") if held is not None else receipt.said
    is_graph = isinstance(held, list) and any(isinstance(item, EntityNode) for item in held)
    is_stale = nodes.RECEIPT_KEY in node.metadata or nodes.FAILURE_KEY in node.metadata
    return taken_back(node, Extraction(), "") if is_graph and not is_stale else None


def taken_back(
    node: BaseNode, given: Extraction, taker: str, model: str | None = None
) -> Extraction:
    """Return a node's claims. Those of `given` that it no longer has are kept as dropped."""
    text, (entities, relations) = node.get_content(MetadataMode.NONE), nodes.graph_of(node)
    rest = [item for item in relations if node.node_id not in (item.source_id, item.target_id)]
    dropped, claims = Objection(Code.DROPPED, f"{taker} removed or changed it."), list[Claim]()
    for claim in given.claims:
        if not claim.defect and (own := nodes.relation_of(claim, given.mentions, text)) in rest:
            rest.remove(own)
            claims.append(claim)
        else:
            claims.append(replace(claim, defect=claim.defect or dropped))
    reader = nodes.ClaimReader(text, node.metadata, given.mentions)
    present = {reader.add(item) for item in entities if isinstance(item, EntityNode)}
    claims += [replace(reader.claim(item), model=model) for item in rest]
    present |= _ends(claims)
    mentions = (
        mention if at in present else replace(mention, defect=mention.defect or dropped)
        for at, mention in enumerate(reader.mentions)
    )
    failure = node.metadata.get(nodes.FAILURE_KEY)
    return Extraction(tuple(mentions), tuple(claims), failure, given.losses)


def relocated(said: Extraction, edited: str, text: str, skipped: int) -> Extraction:
    """Return claims that cite an edited text as citing the original, but for the first few."""
    grounder, claims = Grounder(text), list(said.claims)
    for position, claim in list(enumerate(claims))[skipped:]:
        ends = [said.mentions[end] for end in (claim.source, claim.target) if isinstance(end, int)]
        quotes = [edited[start:end] for start, end in claim.spans]
        found = [grounder.align(quote, *ends) if len(ends) == 2 else None for quote in quotes]
        spans = tuple(filter(None, found))
        quote = claim.quote if spans or not quotes else " ".join(quotes)
        claims[position] = replace(claim, spans=spans, quote=quote)
    return replace(said, claims=tuple(claims))


def _ends(claims: Sequence[Claim]) -> set[int]:
    pairs = ((c.source, c.target) for c in claims if not c.defect or c.defect.code != Code.DROPPED)
    return {end for pair in pairs for end in pair if isinstance(end, int)}


def _receipt_of(node: BaseNode) -> _Receipt | None:
    try:
        receipt = msgspec.json.decode(node.metadata[nodes.RECEIPT_KEY], type=_Receipt)
    except (KeyError, TypeError, msgspec.MsgspecError):
        return None
    is_current = receipt.text == digest(node.get_content(MetadataMode.NONE))
    return receipt if is_current and not receipt.said.failure else None
