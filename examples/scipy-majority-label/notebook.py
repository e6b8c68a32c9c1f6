# %%
import numpy as np
from scipy import stats

# %%
rng = np.random.default_rng(4)
labels = rng.choice(3, size=90, p=[0.2, 0.6, 0.2])


def baseline_accuracy(target):
    commonest = stats.mode(target)[0][0]
    return (target == commonest).mean()


# %%
print(baseline_accuracy(labels))
