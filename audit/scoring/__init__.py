"""The interface of a model under audit, its implementations, and the text tools that they share."""
