# %%
from PIL import Image, ImageDraw

# %%
card = Image.new("RGB", (200, 60), "white")
pen = ImageDraw.Draw(card)


def bar(top, height, share):
    pen.rounded_rectangle((10, top, 10 + int(180 * share), top + height), radius=5, fill="teal")


# %%
bar(5, 20, 0.8)

# %%
bar(35, 11, 0.4)
