"""The `graft record`, `compile`, `check`, `reduce` and `compare` commands.

Their judging is in `judging`, for `verify`. There is no other API.
"""

__all__: list[str] = []
