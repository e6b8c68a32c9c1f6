# %%
import altair as alt
import pandas as pd

# %%
weather = pd.DataFrame({"month": [1, 2, 3, 4], "rain": [78, 61, 55, 40], "sun": [50, 72, 118, 170]})
base = alt.Chart(weather).encode(x="month:O")
rain = base.mark_bar().encode(y="rain:Q")
sun = base.mark_line().encode(y="sun:Q")

# %%
page = (rain & sun).to_html()
print(len(page))
