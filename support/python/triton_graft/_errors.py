"""What Graft raises and warns."""


class GraftError(Exception):
    """Graft was asked for something that it cannot do."""


class CompileError(GraftError):
    """An extension failed on a kernel. `command` runs the failing step again."""

    def __init__(
        self,
        message: str,
        extension: str | None = None,
        file: str | None = None,
        line: int | None = None,
        command: str | None = None,
    ) -> None:
        super().__init__(message)
        self.extension = extension
        self.file = file
        self.line = line
        self.command = command


class GraftWarning(UserWarning):
    """An extension's warning about a kernel."""
