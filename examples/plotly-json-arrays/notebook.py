# %%
import json

import numpy as np
import plotly.graph_objects as go

# %%
visitors = np.array([310, 455, 290, 620, 580])
figure = go.Figure(go.Bar(x=["Mon", "Tue", "Wed", "Thu", "Fri"], y=visitors))

# %%
exported = json.loads(figure.to_json())
heights = exported["data"][0]["y"]

# %%
assert heights == visitors.tolist(), f"the export holds {heights}"
