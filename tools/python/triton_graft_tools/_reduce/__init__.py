"""`graft reduce`."""
