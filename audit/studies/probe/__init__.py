"""The counterfactual probe, which scores each résumé under different names."""
