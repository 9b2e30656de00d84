"""Ranking passages and answering from them."""
