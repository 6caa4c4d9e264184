import argparse
import json
import os

from .. import _native, _state


def main(argv: list[str]) -> int:
    """List the installed extensions, and whether GRAFT_EXTENSIONS switches them on."""
    parser = argparse.ArgumentParser("graft list", description=main.__doc__)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args(argv)
    on = {each.name for each in _state.active}
    on.update(_state.split_names(os.environ.get("GRAFT_EXTENSIONS", "")))
    rows = [
        {
            "name": name,
            "version": entry.dist.version if entry.dist else "",
            "on": name in on,
            "summary": (entry.dist and entry.dist.metadata.get("Summary")) or entry.module,  # type: ignore[attr-defined]
        }
        for name, entry in sorted(_state.installed().items())
    ]
    rows += [
        {
            "name": path.stem.removeprefix("lib"),
            "version": "native",
            "on": True,
            "summary": str(path),
        }
        for path in _native.listed_libraries()
    ]
    if arguments.json:
        print(json.dumps(rows, indent=2))
        return 0
    for row in rows:
        state = "on" if row["on"] else "off"
        print(f"{row['name']:<12} {row['version']:<8} {state:<4} {row['summary']}")
    return 0
