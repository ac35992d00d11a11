"""The `pathsum` command, and `python -m pathsum`."""

import os
import signal
import sys

from . import _core


def main() -> int:
    # Python's own handling of these would make the command behave unlike the compiled one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return _core.run_command([b"pathsum", *map(os.fsencode, sys.argv[1:])])


if __name__ == "__main__":
    sys.exit(main())
