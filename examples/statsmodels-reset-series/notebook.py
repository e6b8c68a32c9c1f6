# %%
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from statsmodels.stats.diagnostic import linear_reset

# %%
rng = np.random.default_rng(7)
plots = pd.DataFrame({"water": rng.uniform(1, 9, 80), "sun": rng.uniform(3, 12, 80)})
plots["crop"] = 2 * np.sqrt(plots["water"]) + 0.4 * plots["sun"] + rng.normal(0, 0.2, 80)

# %%
fit = smf.ols("crop ~ water + sun", plots).fit()

# %%
print(linear_reset(fit, power=2, use_f=True).pvalue)
