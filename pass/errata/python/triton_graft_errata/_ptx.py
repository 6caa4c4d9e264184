"""What the cures that edit PTX share."""

import re
from collections.abc import Iterable


def replace_all(ptx: str, edits: Iterable[tuple[re.Match[str], str]]) -> tuple[str, list[int]]:
    """The text with each match replaced, and where the matches were."""
    parts, offsets, end = [], [], 0
    for match, replacement in sorted(edits, key=lambda edit: edit[0].start()):
        parts += [ptx[end : match.start()], replacement]
        offsets.append(match.start())
        end = match.end()
    return "".join(parts) + ptx[end:], offsets
