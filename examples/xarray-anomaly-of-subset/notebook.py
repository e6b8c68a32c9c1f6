# %%
import numpy as np
import pandas as pd
import xarray as xr

# %%
months = pd.date_range("2018-01-01", periods=36, freq="MS")
rain = xr.DataArray(10.0 * months.month.to_numpy(), coords={"time": months}, dims="time")
normal = rain.groupby("time.month").mean()

# %%
summer = rain.sel(time=slice("2019-06-01", "2019-08-31"))
departure = summer.groupby("time.month") - normal

# %%
assert np.allclose(departure, 0), f"every year is alike, but the departures are {departure.values}"
