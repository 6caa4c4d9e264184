"""`graft compare`."""
