"""File formats and the explorer page."""
