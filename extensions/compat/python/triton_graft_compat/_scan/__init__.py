"""Finds, and fixes, uses of old Triton APIs in source that is never run."""
