"""The `graft record`, `compile`, `check`, `reduce` and `compare` commands. There is no API."""

__all__: list[str] = []
