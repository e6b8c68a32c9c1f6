# %%
import numpy as np
import shap
from xgboost import XGBRegressor

# %%
rng = np.random.default_rng(4)
flats = rng.uniform([25, 0, 1], [140, 60, 20], size=(200, 3))  # area, age, km to the centre
rent = 11 * flats[:, 0] - 2 * flats[:, 1] - 15 * flats[:, 2] + 500

# %%
model = XGBRegressor(n_estimators=15, max_depth=3, n_jobs=1).fit(flats, rent)

# %%
contributions = shap.TreeExplainer(model).shap_values(flats[:20])
print(np.abs(contributions).mean(axis=0))
