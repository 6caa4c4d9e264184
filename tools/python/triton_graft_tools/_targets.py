"""GPU targets, and how much memory each gives a program."""

import argparse

from triton_graft import cards

from ._portable.trace import Record


def name(target: Record) -> str:
    return f"{target['backend']}:{target['arch']}"


def is_gpu(target: Record) -> bool:
    return target["backend"] in ("cuda", "hip")


def shared_limit(target: Record) -> int | None:
    return cards.shared_memory(target["arch"])


def tensor_memory_columns(target: Record) -> int:
    return cards.tensor_memory_columns(target["arch"])


def parse(text: str) -> list[Record]:
    try:
        return [dict(vars(target)) for target in cards.parse(text)]
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        type=parse,
        action="extend",
        metavar="TARGET,...",
        help="such as cuda:89,cuda:90,hip:gfx942 (the GPU that each kernel was recorded on)",
    )
