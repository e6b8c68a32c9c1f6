"""Look at code that raises nothing: at an expectation, a value, its time or its memory."""
