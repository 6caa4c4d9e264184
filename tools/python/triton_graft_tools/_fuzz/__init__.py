"""`graft fuzz`."""
