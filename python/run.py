"""Start the runner, or a tool, from the copy of the package next to this file, even if another copy is installed.

Usage: run.py FOLDER [TOOL]
"""

import os
import sys

if __name__ == "__main__":
    folder, tool = [*sys.argv[1:], ""][:2]
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path.insert(0, here)
    if tool:
        from reprobox import _tools
    else:
        from reprobox._running import _runner
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    if tool:
        _tools.main(folder, tool)
    else:
        _runner.main(folder)
