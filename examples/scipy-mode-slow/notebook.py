# %%
import numpy as np
from scipy import stats

votes = np.random.default_rng(0).integers(0, 5, size=(1500, 9))

# %%
winners = [stats.mode(row, keepdims=True).mode for row in votes]
