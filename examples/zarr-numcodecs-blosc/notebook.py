# %%
import numpy as np

# %%
frames = np.arange(600, dtype="int32").reshape(20, 30)

# %%
import zarr

stored = zarr.array(frames, chunks=(5, 30))
print(stored[3].sum())
