"""Draws a small graph as a still picture, which shows wherever a notebook is read."""

import matplotlib.pyplot as plt
import networkx


def draw(graph, highlight=()):
    """Colour the entities by type, and the edges with these ids in red."""
    graph = graph.subgraph(node for node, degree in graph.degree if degree)
    places = networkx.spring_layout(networkx.Graph(graph), iterations=500, seed=3)
    kinds = [str(kind) for _, kind in graph.nodes(data="type")]
    _, axes = plt.subplots(figsize=(10, 6))
    networkx.draw_networkx(
        graph,
        places,
        labels=dict(graph.nodes(data="name")),
        node_color=[plt.cm.Pastel1(sorted(set(kinds)).index(kind)) for kind in kinds],
        edge_color=["crimson" if key in highlight else "silver" for _, _, key in graph.edges],
        node_size=900,
        font_size=9,
    )
    labels = {(source, target): kind for source, target, kind in graph.edges(data="type")}
    networkx.draw_networkx_edge_labels(networkx.DiGraph(graph), places, labels, font_size=7)
    axes.margins(0.08)
    axes.set_axis_off()
