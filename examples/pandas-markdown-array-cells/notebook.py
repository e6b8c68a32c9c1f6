# %%
import numpy as np
import pandas as pd

# %%
orders = pd.DataFrame({"customer": ["Ada", "Ada", "Ben", "Ben", "Ben"], "shop": [3, 7, 3, 5, 9]})
visited = orders.groupby("customer")["shop"].apply(np.unique)

# %%
print(visited.to_markdown())
