"""The `fairmark` command. Whatever this file imports at its top is paid for by every run."""

import sys


def main() -> int:
    from fairmark.cli.run import run

    return run(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
