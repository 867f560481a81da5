"""What follows a run: the queue, review records, signatures and exports."""
