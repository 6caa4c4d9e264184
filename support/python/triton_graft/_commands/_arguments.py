"""Arguments that several commands share."""

import argparse

from .._model import registry


def add_extensions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--with",
        dest="extensions",
        metavar="A,B",
        type=registry.split_names,
        action="extend",
        default=[],
        help="extensions to switch on, or standard for the usual six",
    )


def add_program(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")


def program(arguments: argparse.Namespace) -> list[str]:
    if arguments.module is not None:
        return ["-m", *arguments.module, *arguments.script]
    return list(arguments.script[arguments.script[:1] == ["--"] :])
