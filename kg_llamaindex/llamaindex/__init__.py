"""Every subclass of a LlamaIndex class: thin adapters over the plain ones."""
