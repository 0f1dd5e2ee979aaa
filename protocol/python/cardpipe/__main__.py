"""The `cardpipe` command of this package, which is its worker."""

import os
import sys

from ._connection import default_binary


def main() -> None:
    os.execvp(default_binary(), ["cardpipe", *sys.argv[1:]])


if __name__ == "__main__":
    main()
