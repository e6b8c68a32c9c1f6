# %%
%matplotlib inline
from matplotlib import pyplot

# %%
rainfall = {"May": 41, "June": 58, "July": 23}
pyplot.plot(list(rainfall), list(rainfall.values()))
pyplot.show()
