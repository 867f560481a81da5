"""`index.html` in the output directory: the state of every tenant's latest report."""
