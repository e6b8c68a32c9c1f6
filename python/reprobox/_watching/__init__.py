"""Watch the user's process, and write its journal. Nothing here raises into a cell or changes a result."""
