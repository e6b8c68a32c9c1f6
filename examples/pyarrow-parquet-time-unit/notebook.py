# %%
import io

import pandas as pd

# %%
trips = pd.DataFrame({"start": pd.date_range("2023-05-01", periods=6, freq="D"), "km": range(6)})
buffer = io.BytesIO()
trips.to_parquet(buffer, coerce_timestamps="us")

# %%
restored = pd.read_parquet(io.BytesIO(buffer.getvalue()))

# %%
pd.testing.assert_frame_equal(restored, trips)
