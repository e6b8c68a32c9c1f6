# %%
import numpy as np
from scipy import stats

features = np.random.default_rng(0).normal(size=(50, 4))
features[:, 2] = 0

# %%
skews = stats.skew(features)
