# %%
import numpy as np
from scipy import stats

# %%
outcomes = np.linspace(0, 1, 11)
chances = stats.bernoulli.pmf(outcomes, 0.8)
