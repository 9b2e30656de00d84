"""Finds duplicates across documents: block, score, then cluster."""
