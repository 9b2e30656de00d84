"""The streaming pipeline and its report."""
