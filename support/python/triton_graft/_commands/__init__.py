"""The subcommands of `graft` that core provides."""
