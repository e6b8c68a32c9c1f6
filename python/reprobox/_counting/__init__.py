"""During a replay, count how far a run gets along the captured traceback. The verdict is decided in Go."""
