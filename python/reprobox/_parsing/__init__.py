"""Read Python source for the Go binary, with `ast` and `tokenize`. The source is never run."""
