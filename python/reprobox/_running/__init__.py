"""Run cells without IPython, for capture, for replay and in exported scripts."""
