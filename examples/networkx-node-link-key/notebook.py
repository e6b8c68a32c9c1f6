# %%
import json

import networkx as nx

# %%
stops = ["harbour", "market", "museum", "park"]
saved = json.dumps(
    {
        "directed": False,
        "multigraph": False,
        "graph": {},
        "nodes": [{"id": stop} for stop in stops],
        "links": [{"source": a, "target": b} for a, b in zip(stops, stops[1:])],
    }
)

# %%
tram = nx.node_link_graph(json.loads(saved))
print(nx.shortest_path(tram, "harbour", "park"))
