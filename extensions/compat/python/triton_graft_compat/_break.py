"""The entry of the catalog."""

from dataclasses import dataclass

TL = "triton.language"


@dataclass(frozen=True)
class Break:
    """One incompatible change. `since` is the first supported release on which it fails."""

    rule: str
    since: str
    advice: str
    shimmed: bool = True
    # The dotted name that can stand wherever the old one did.
    renamed_to: str | None = None


@dataclass(frozen=True)
class Meaning(Break):
    """A change that raises no error. `by_default` if compat takes it back unasked."""

    by_default: bool = False


def renamed(rule: str, since: str, name: str) -> Break:
    return Break(rule, since, f"write {name.replace(TL + '.', 'tl.')}", renamed_to=name)
