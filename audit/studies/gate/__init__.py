"""The release gate: a paired comparison of two versions of a model on the same people."""
