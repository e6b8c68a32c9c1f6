"""Make code shorter: the edits that `shrink` tries, and the trace that turns a library call into a script."""
