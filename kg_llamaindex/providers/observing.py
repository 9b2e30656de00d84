"""Lets a caller's callback handlers see a model's calls."""

from typing import Any

from llama_index.core import Settings
from llama_index.core.callbacks import CallbackManager


def observed(model: Any, callbacks: CallbackManager | None) -> Any:
    """Return the model, or a copy that also reports to these handlers or to those in `Settings`."""
    manager, own = callbacks or Settings.callback_manager, model.callback_manager.handlers
    if not (more := [handler for handler in manager.handlers if handler not in own]):
        return model
    both = CallbackManager([])
    both.set_handlers([*own, *more])
    return model.model_copy(update={"callback_manager": both if own else manager})
