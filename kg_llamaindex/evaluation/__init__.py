"""Comparing configurations, and scoring them against gold data."""
