# %%
import numpy as np
from sklearn.neighbors import KNeighborsRegressor

rng = np.random.default_rng(0)
model = KNeighborsRegressor().fit(rng.random((2000, 20)), rng.random(2000))
queries = rng.random((4000, 20))

# %%
predictions = model.predict(queries)
