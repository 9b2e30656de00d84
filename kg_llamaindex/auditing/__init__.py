"""Why the graph is as it is, and where it contradicts itself."""
