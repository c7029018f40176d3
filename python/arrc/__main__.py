"""The `arrc` command of an installed package: it hands over to the executable inside."""

import os
import signal
import sys
from pathlib import Path

from . import _libraries


def main() -> None:
    executable = Path(__file__).parent / "bin" / "arrc"
    folders = [os.environ.get("LD_LIBRARY_PATH", "")]
    folders += [str(library.parent) for library in _libraries.nvrtc_of_wheels()]
    if len(folders) > 1:
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited.
    os.execv(executable, [str(executable), *sys.argv[1:]])


if __name__ == "__main__":
    main()
