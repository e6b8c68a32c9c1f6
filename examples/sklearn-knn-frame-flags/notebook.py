# %%
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

# %%
rng = np.random.default_rng(1)
sensors = pd.DataFrame(rng.normal(size=(120, 20)), columns=[f"s{i}" for i in range(20)])
faulty = (sensors["s0"] + sensors["s1"] > 0).astype(int)
train, test, train_faulty, test_faulty = train_test_split(sensors, faulty, random_state=0)

# %%
model = KNeighborsClassifier(n_neighbors=7).fit(train, train_faulty)

# %%
guesses = model.predict(test)
