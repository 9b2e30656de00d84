"""Where claims and the graph are kept."""
