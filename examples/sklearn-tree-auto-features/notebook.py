# %%
import numpy as np
from sklearn.tree import DecisionTreeClassifier

# %%
rng = np.random.default_rng(3)
measures = rng.normal(size=(150, 9))
ripe = measures[:, 2] > measures[:, 5]
settings = {"max_depth": 4, "max_features": "auto", "random_state": 0}

# %%
tree = DecisionTreeClassifier(**settings).fit(measures, ripe)
print(tree.score(measures, ripe))
