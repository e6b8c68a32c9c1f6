# %%
import pandas as pd
from mlxtend.frequent_patterns import apriori, association_rules

# %%
loans = [{"crime", "travel"}, {"crime", "poetry"}, {"crime", "travel", "poetry"}, {"travel"}, {"crime", "travel"}]
borrowed = pd.DataFrame([{shelf: shelf in loan for shelf in ("crime", "poetry", "travel")} for loan in loans])
common = apriori(borrowed, min_support=0.3, use_colnames=True)

# %%
rules = association_rules(common, metric="confidence", min_threshold=0.7)
print(rules[["antecedents", "consequents", "confidence"]])
