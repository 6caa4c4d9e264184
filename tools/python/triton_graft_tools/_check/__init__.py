"""`graft check`."""
