"""Prompts, strategies and the reading of replies."""
