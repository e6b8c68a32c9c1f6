"""The private files that tests/notebooks read. Every string in them contains the marker."""

import json
import sqlite3

import h5py
import numpy as np
import pandas as pd
from PIL import Image

MARKER = "Xylophone"


def write(folder):
    folder.mkdir()
    rng = np.random.default_rng(0)

    def words(stem, count, kinds):
        return [f"{MARKER}{stem}{i % kinds}" for i in range(count)]

    orders = pd.DataFrame({"customer": words("Buyer", 400, 90), "placed": pd.date_range("2021-01-01", periods=400)})
    orders["units"], orders["price"] = rng.integers(1, 9, 400).astype(float), rng.uniform(1, 99, 400).round(2)
    orders.loc[[311, 377], "units"] = np.nan
    orders.to_csv(folder / "orders.csv", index=False)

    celsius = [*rng.uniform(-5, 30, 99).round(1), f"{MARKER} sensor offline"]
    pd.DataFrame({"site": words("Site", 100, 4), "celsius": celsius}).to_csv(
        folder / "readings.csv", sep=";", index=False
    )

    with sqlite3.connect(folder / "shop.db") as database:
        pd.DataFrame({"email": words("Mail", 300, 40), "minutes": rng.uniform(0, 9, 300)}).to_sql("visits", database)
        pd.DataFrame({"email": words("Mail", 50, 50), "country": words("Land", 50, 3)}).to_sql("people", database)
    database.close()

    trips = pd.DataFrame(
        {"distance": rng.uniform(1, 80, 500), "fare": rng.uniform(2, 40, 500), "late": rng.random(500) < 0.3}
    )
    trips["depot"], trips["service"] = pd.Categorical(words("Depot", 500, 5)), ["express", f"{MARKER}Local"] * 250
    trips.loc[::25, "fare"] = np.nan
    trips.set_axis(pd.Index(words("Trip", 500, 500), name="trip")).to_parquet(folder / "trips.parquet")

    np.save(folder / "features.npy", rng.normal(size=(97, 6)).astype("float32"))
    np.save(folder / "holdout.npy", rng.normal(size=(30, 5)).astype("float32"))
    with h5py.File(folder / "scans.h5", "w") as scans:
        scans["signal"], scans["codes"] = rng.normal(size=(60, 4, 4)), np.arange(300) % 51
        scans["signal"][7, 1, 2] = np.inf
        scans[f"{MARKER}Patient"] = np.array(words("Name", 60, 60), "S")
        scans.attrs["operator"] = MARKER

    records = [{"author": name, "tokens": list(range(3 + i % 5))} for i, name in enumerate(words("Author", 40, 40))]
    (folder / "notes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    for i, name in enumerate(words("Shot", 30, 30)):
        path = folder / "photos" / f"{MARKER}Kind{i % 3}" / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("L" if i == 17 else "RGB", (20 + i % 2, 16)).save(path)
