# %%
import networkx as nx
import numpy as np
from scipy import integrate

# %%
rng = np.random.default_rng(3)
signals = rng.normal(size=(40, 101))
energy = integrate.simps(signals**2, dx=0.01)

# %%
similar = (np.corrcoef(signals) > 0.2).astype("int8")
neighbours = nx.from_numpy_matrix(similar)
print(neighbours.number_of_edges(), "pairs, with a mean energy of", round(energy.mean(), 2))
