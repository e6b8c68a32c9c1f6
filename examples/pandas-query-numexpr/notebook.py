# %%
import pandas as pd

# %%
trips = pd.DataFrame({"line": ["red", "blue", "red", "green"], "delay": [2.0, 14.5, 9.0, 0.5]})
usual = trips["delay"].median()

# %%
late = trips.query("delay > @usual")
print(late["line"].tolist())
