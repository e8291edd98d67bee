"""What the benchmarks of judgement share: their seeds and their tables."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence


def parser_with_seeds(description: str | None, *, seeds: int) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, default=seeds, help="how many seeds to run (default: %(default)s)")
    parser.add_argument("--first-seed", type=int, default=1000, help="default: %(default)s")
    return parser


def seeds_of(options: Namespace) -> range:
    return range(options.first_seed, options.first_seed + options.seeds)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print Markdown, each row as soon as it has been measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
