"""Finds what can break a program between two surveys. What is only added cannot."""

import ast
import dataclasses
from collections.abc import Iterator

from record import REFUSED, Survey


@dataclasses.dataclass(frozen=True)
class Difference:
    #: One of "gone", "value", "signature", "option", "variable", "rule", "refused" and "meaning".
    kind: str
    subject: str
    detail: str = ""


def _parameters(signature: str) -> tuple[list[str], dict[str, str | None], bool]:
    """Those that take a position, each one's default, and whether any keyword is taken."""
    given = ast.parse(f"lambda {signature[1:-1]}: 0", mode="eval").body.args  # type: ignore[attr-defined]
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults + given.kw_defaults
    pairs = zip(given.args + given.kwonlyargs, defaults, strict=True)
    named = {it.arg: default and ast.unparse(default) for it, default in pairs}
    return [it.arg for it in given.args] + ["*"] * bool(given.vararg), named, bool(given.kwarg)


def _signature_changes(old: str, new: str) -> Iterator[str]:
    (old_order, before, _), (new_order, after, takes_any) = map(_parameters, (old, new))
    if new_order[: len(old_order)] != old_order:
        yield f"positions ({', '.join(old_order)}) are now ({', '.join(new_order)})"
    for name, default in before.items():
        if name not in after and not takes_any:
            yield f"{name} is gone"
        elif default is not None and after.get(name, default) != default:
            yield f"{name} defaults to {after[name]}, not {default}"
    yield from (f"{it} is required" for it in after if it not in before and after[it] is None)


def _names(old: dict[str, str], new: dict[str, str]) -> Iterator[Difference]:
    for name, before in old.items():
        after = new.get(name)
        after = new.get(after[1:], after) if after and after.startswith("=") else after
        if after is None:
            # What a module or a class held goes with it.
            if name.rpartition(".")[0] in new or name.rpartition(".")[0] not in old:
                yield Difference("gone", name)
        elif before.startswith("(") and after.startswith("("):
            # A method that forwards to a function is judged by that function.
            if before != "(**kwargs)" and (changes := list(_signature_changes(before, after))):
                yield Difference("signature", name, "; ".join(changes))
        elif before.startswith("value ") and before != after:
            yield Difference("value", name, f"{before[6:]} is now {after[6:] or 'an object'}")


def _rules(old: Survey, new: Survey) -> Iterator[Difference]:
    """A refusal is new if neither its condition nor its message was there, in any function."""
    known = {part for it in old["rule"].values() for part in it.replace(":", " ").split()}
    added = {it.rpartition(".")[2] for it in new["name"] if it.startswith("triton.language.")}
    added -= {it.rpartition(".")[2] for it in old["name"]}
    for function, refusals in new["rule"].items():
        name = function.partition(".")[2]
        count = sum(known.isdisjoint(it.split(":")) for it in refusals.split())
        is_new_feature = f"triton.language.{name}" in new["name"] and name in added
        if count and not is_new_feature:
            yield Difference("rule", function, f"{count} more")


def between(old: Survey, new: Survey) -> list[Difference]:
    found = [*_names(old["name"], new["name"]), *_rules(old, new)]
    for section in ("option", "variable"):
        for subject, before in old[section].items():
            if (after := new[section].get(subject, "gone")) != before:
                found.append(Difference(section, subject, f"{before} is now {after}"))
    for probe, before in old["probe"].items():
        after = new["probe"].get(probe, before)
        if before not in (after, REFUSED):
            kind = "refused" if after == REFUSED else "meaning"
            found.append(Difference(kind, probe, f"{before} is now {after}"))
    return found
