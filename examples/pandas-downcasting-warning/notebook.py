# %%
import numpy as np
import pandas as pd

survey = pd.DataFrame({"age": [31, "..", 45], "town": ["a", "b", ".."]})

# %%
survey = survey.replace({"..": np.nan})
