"""The `graft cache` command."""
