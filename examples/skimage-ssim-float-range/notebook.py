# %%
import numpy as np
from skimage.metrics import structural_similarity

# %%
rows, columns = np.mgrid[:48, :48]
clean = (np.sin(rows / 5) * np.cos(columns / 7) + 1) / 2
noisy = np.clip(clean + np.random.default_rng(2).normal(0, 0.05, clean.shape), 0, 1)

# %%
print(structural_similarity(clean, noisy))
