# %%
import numpy as np
from imblearn.over_sampling import BorderlineSMOTE
from scipy import sparse

rng = np.random.default_rng(0)
rows = np.repeat(np.arange(500), 100)
words = sparse.csr_matrix((rng.random(len(rows)), (rows, rng.integers(0, 20_000, len(rows)))))
topics = (rng.random(500) < 0.3).astype(int)

# %%
balanced, labels = BorderlineSMOTE(random_state=0).fit_resample(words, topics)
