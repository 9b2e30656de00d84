"""Chooses a namespace's embedding model, and opens it only when something is to be embedded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kg_llamaindex.errors import InputError
from kg_llamaindex.providers import internals, specs
from kg_llamaindex.providers.specs import Model, identify
from kg_llamaindex.storage.records import Settings
from kg_llamaindex.vectors import Vector

if TYPE_CHECKING:
    from llama_index.core.base.embeddings.base import BaseEmbedding
    from llama_index.core.callbacks import CallbackManager

    from kg_llamaindex.providers.embedder import Embedder


@dataclass
class Embedders:
    """With no `embed_model`, the choice is the namespace's, then that of `Settings`, then ours."""

    embed_model: "BaseEmbedding | str | None" = None
    dimensions: int | None = None
    timeout: float | None = None
    callbacks: "CallbackManager | None" = None
    name: str | None = field(init=False)
    _opened: dict[object, "Embedder"] = field(default_factory=dict)
    _remembered: dict[object, dict[str, Vector]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.dimensions is not None and self.dimensions < 1:
            raise InputError("dimensions must be at least 1.")
        given, self.name = self.embed_model, None
        if given is not None:
            self.name = (
                specs.embedder_spec(given).name if isinstance(given, str) else identify(given)
            )

    def chosen_for(
        self, wanted: Settings, stored: Settings, is_filled: bool, llm: "Model | None"
    ) -> Settings:
        """Return `wanted` with the embedding model to write with, beside that language model."""
        name = self.name or (is_filled and stored.embedder) or _default(is_filled, llm)
        if self.dimensions and not specs.is_spec(name):
            raise InputError(
                "dimensions= is for an embedder that is given by name. Set it on the object."
            )
        is_same = is_filled and name == stored.embedder
        return replace(
            wanted,
            embedder=name,
            dimensions=stored.dimensions,
            asked_dimensions=self.dimensions or (stored.asked_dimensions if is_same else None),
            embeds_plainly=is_same and stored.embeds_plainly,
        )

    def of(self, settings: Settings) -> "Embedder | None":
        """Return the embedding model of a namespace with these settings."""
        name = settings.embedder
        if name is None or name == specs.NO_EMBEDDER:
            return None
        key = name, settings.asked_dimensions, settings.embeds_plainly
        if key not in self._opened:
            self._opened[key] = self._open(name, settings)
        return self._opened[key]

    def of_names(self, settings: Settings) -> Callable[[Sequence[str]], list[Vector]]:
        """Return a function that embeds names, and opens the model only if it is called."""

        def embed(names: Sequence[str]) -> list[Vector]:
            embedder = self.of(settings)
            return embedder.texts(names) if embedder else []

        return embed

    def remembered(self, settings: Settings, names: Sequence[str]) -> list[Vector]:
        """Embed names that recur, such as those of relations, once for each process."""
        held = self._remembered.setdefault(settings.embedder, {})
        if new := sorted(set(names) - held.keys()):
            held.update(zip(new, self.of_names(settings)(new), strict=False))
        return [held[name] for name in names if name in held]

    def _open(self, name: str, settings: Settings) -> "Embedder":
        from kg_llamaindex.providers.embedder import Embedder, Opening

        for model in (self.embed_model, internals.chosen("embed_model")):
            if model is not None and not isinstance(model, str) and identify(model) == name:
                return Embedder(model, self.callbacks)
        if not specs.is_spec(name):
            raise InputError(
                f"This namespace was embedded with {name}, which was given as an object. "
                "Open it from Python with the same embed_model=."
            )
        spec = specs.embedder_spec(str(self.embed_model) if self.name == name else name)
        opening = Opening(spec, settings.asked_dimensions, settings.embeds_plainly, self.timeout)
        return Embedder(opening, self.callbacks)


def _default(is_filled: bool, llm: "Model | None") -> str:
    from kg_llamaindex.providers.defaults import default_embedder

    if (model := internals.chosen("embed_model")) is not None:
        return identify(model)
    return specs.NO_EMBEDDER if is_filled else default_embedder(llm or internals.chosen("llm")).name
