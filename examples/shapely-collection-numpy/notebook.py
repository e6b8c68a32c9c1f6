# %%
from shapely.geometry import MultiPolygon, box

# %%
fields = [box(3 * i, 0, 3 * i + 2, 1 + i) for i in range(4)]
print(sum(field.area for field in fields))

# %%
farm = MultiPolygon(fields)
print(farm.bounds)
