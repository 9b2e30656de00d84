"""Improves a built graph: merging duplicates, and what a model writes from several documents."""
