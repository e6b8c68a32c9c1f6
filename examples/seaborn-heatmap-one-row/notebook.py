# %%
import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

# %%
visits = pd.DataFrame(
    {"morning": [12, 7, 30, 4], "noon": [25, 18, 9, 14], "evening": [3, 41, 22, 16]},
    index=["north", "east", "south", "west"],
)

# %%
figure, axes = plt.subplots()
sns.heatmap(visits, annot=True, fmt="d", ax=axes)

# %%
assert len(axes.texts) == visits.size, f"{len(axes.texts)} of {visits.size} cells have a number"
