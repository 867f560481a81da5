"""Models of the screener and the hiring manager, learned from text (Parasurama and Ipeirotis, 2023)."""
