# %%
import math

import polars as pl

# %%
readings = pl.DataFrame(
    {
        "setpoint": [20.0] * 60,
        "flow": [0.3 * (i % 7) - 1.3 for i in range(60)],
        "pressure": [2.1 + 0.7 * (i % 3) for i in range(60)],
        "heat": [0.1 * i for i in range(60)],
    }
)

# %%
links = readings.select(
    [pl.corr("setpoint", name).alias(name) for name in ("flow", "pressure", "heat")]
).row(0)

# %%
assert all(math.isnan(link) for link in links), f"a constant has no correlation, got {links}"
