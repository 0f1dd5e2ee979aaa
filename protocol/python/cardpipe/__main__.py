"""The commands `cardpipe` and `age-plugin-cardpipe` of this package, which are its worker."""

import os
import sys

from ._connection import default_binary


def main() -> None:
    os.execvp(default_binary(), sys.argv)


if __name__ == "__main__":
    main()
