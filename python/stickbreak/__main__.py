"""The `stickbreak` command."""

import signal
import sys

from . import _core


def main() -> int:
    """Run the command on this process's arguments, and return its exit status."""
    # The command handles Ctrl-C itself, so that it can save the draws that it has.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.command(["stickbreak", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
