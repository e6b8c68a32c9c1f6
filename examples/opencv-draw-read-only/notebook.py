# %%
import cv2
import numpy as np

# %%
raw = bytes([90]) * (48 * 64 * 3)  # one frame, as a camera hands it over
frame = np.frombuffer(raw, dtype=np.uint8).reshape(48, 64, 3)
detections = [((5, 8), (25, 30)), ((34, 12), (58, 40))]

# %%
for corner, opposite in detections:
    frame = cv2.rectangle(frame, corner, opposite, (0, 255, 0), 1)
print(frame.mean())
