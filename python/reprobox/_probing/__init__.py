"""Check code that raises no exception: evaluate an expectation, or measure a value, the time or the memory."""
