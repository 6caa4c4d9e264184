"""What each release was found to do. An entry holds only the releases in which it changed."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

HERE = Path(__file__).resolve().parent
#: The scanner and the shims read the names, so those are in the package.
NAMES = HERE.parent / "python/triton_graft_compat/_releases/names.json"
OTHERS = HERE / "record.json"

#: The outcome of a probe that Triton does not accept.
REFUSED = "refused"

#: For each section, such as "name" or "probe", what was found of each subject.
Survey = dict[str, dict[str, str]]


def number(release: str) -> tuple[int, ...]:
    return tuple(map(int, release.split(".")[:2]))


def probes(names: Iterable[tuple[str, str]]) -> list[str]:
    import expressions
    import programs

    resolved = dict(names)
    one_operand = [
        name.rpartition(".")[2]
        for name, value in resolved.items()
        if re.fullmatch(r"triton\.language\.[a-z]\w*", name)
        and re.match(r"\(\w+(\)|, \*|, \w+=)", resolved.get(value[1:], value))
    ]
    return [*programs.PROGRAMS, *expressions.all_of(one_operand)]


def survey_surface() -> Survey:
    import surface

    return {
        "name": surface.names(),
        "option": surface.options(),
        "variable": dict.fromkeys(surface.variables(), "read"),
        "rule": {key: " ".join(it) for key, it in surface.refusals().items()},
    }


def survey() -> Survey:
    """Examines the installed release."""
    import probing

    found = survey_surface()
    return found | {"probe": probing.run(probes(found["name"].items()))}


def read() -> dict[str, Survey]:
    """The survey of each release, oldest first."""
    if not OTHERS.exists():
        return {}
    sections = json.loads(OTHERS.read_text()) | {"name": json.loads(NAMES.read_text())}
    surveys: dict[str, Survey] = {}
    last: Survey = {}
    for release in sorted(_changes(sections), key=number):
        last = surveys[release] = {
            section: {
                subject: value
                for subject, changes in entries.items()
                if (value := changes.get(release, last.get(section, {}).get(subject))) is not None
            }
            for section, entries in sections.items()
        }
    return surveys


def _changes(sections: dict[str, dict[str, dict[str, str]]]) -> set[str]:
    return {release for it in sections.values() for changes in it.values() for release in changes}


def write(surveys: dict[str, Survey]) -> None:
    sections: dict[str, dict[str, dict[str, str | None]]] = {}
    last: Survey = {}
    for release in sorted(surveys, key=number):
        for section, found in surveys[release].items():
            before = last.get(section, {})
            for subject in {*found, *before}:
                if found.get(subject) != before.get(subject):
                    changes = sections.setdefault(section, {}).setdefault(subject, {})
                    changes[release] = found.get(subject)
        last = surveys[release]

    def lines(entries: dict[str, dict[str, str | None]]) -> str:
        rows = (f"{json.dumps(key)}: {json.dumps(it)}" for key, it in sorted(entries.items()))
        return "{\n" + ",\n".join(rows) + "\n}"

    NAMES.write_text(lines(sections.pop("name")) + "\n")
    body = ",\n".join(f'"{section}": {lines(it)}' for section, it in sorted(sections.items()))
    OTHERS.write_text("{\n" + body + "\n}\n")
