"""The cutoff study: impact ratios at other shortlist sizes and score thresholds."""
