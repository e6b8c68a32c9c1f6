# %%
import numpy as np

# %%
total = np.float32(3) + 3.0
