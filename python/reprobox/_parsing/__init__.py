"""Read Python source for the Go program, with `ast` and `tokenize`. None of the source runs."""
