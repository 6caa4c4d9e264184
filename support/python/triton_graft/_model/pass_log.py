"""Which of Triton's own passes one compilation has come to, and which it is to leave out."""

import collections


class PassLog:
    def __init__(self) -> None:
        self.seen: list[str] = []
        self.run: list[str] = []
        #: The skips that have matched nothing yet, each with the extension that requires it to.
        self.unmatched_skips: list[tuple[tuple[str, ...], str]] = []
        self.skipped: set[str] = set()
        self._counts: collections.Counter[str] = collections.Counter()

    def skip(self, anchors: tuple[str, ...], required_by: str | None) -> None:
        self.skipped.update(anchors)
        if required_by:
            self.unmatched_skips.append((anchors, required_by))

    def add(self, name: str) -> tuple[str, bool]:
        """Notes one more pass. Returns its anchor, and whether it is to run."""
        self._counts[name] += 1
        anchor = f"{name}#{self._counts[name]}"
        self.seen.append(anchor)
        self.unmatched_skips = [
            each for each in self.unmatched_skips if not {name, anchor} & set(each[0])
        ]
        if should_run := not {name, anchor} & self.skipped:
            self.run.append(anchor)
        return anchor, should_run
