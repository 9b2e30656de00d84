"""From claims to the graph, incrementally."""
