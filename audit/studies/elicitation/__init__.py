"""Adaptive follow-up questions under a multiaccuracy constraint, after "Equitable Elicitation"."""
