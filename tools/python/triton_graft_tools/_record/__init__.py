"""`graft record`."""
