# %%
import ibis
import pandas as pd

# %%
readings = pd.DataFrame({"sensor": ["a", "a", "b"], "ppm": [412, 418, 530]})
warehouse = ibis.duckdb.connect()

# %%
stored = warehouse.create_table("readings", readings)
print(stored.ppm.max().execute())
