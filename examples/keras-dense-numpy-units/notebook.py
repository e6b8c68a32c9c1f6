# %%
import os

os.environ["KERAS_BACKEND"] = "jax"
import keras
import numpy as np

# %%
image_shape = (8, 8, 1)
encoder = keras.Sequential([keras.Input(image_shape), keras.layers.Flatten(), keras.layers.Dense(4)])
codes = encoder(np.zeros((2, *image_shape)))

# %%
decoder = keras.layers.Dense(np.prod(image_shape))
