# %%
import json
import tempfile
from pathlib import Path

import geopandas as gpd

# %%
features = [
    {"type": "Feature", "properties": {"well": name}, "geometry": {"type": "Point", "coordinates": place}}
    for name, place in [("north", [8.51, 47.41]), ("south", [8.55, 47.33])]
]
survey = Path(tempfile.mkdtemp()) / "wells.geojson"
survey.write_text(json.dumps({"type": "FeatureCollection", "features": features}))

# %%
wells = gpd.read_file(str(survey))
print(wells.total_bounds)
