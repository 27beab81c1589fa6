#!python
"""The `halfnn` command of a wheel. It becomes the program that lies inside the package."""

import os
import signal
import sys
from importlib.metadata import distribution

# Python ignores these signals, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
os.execv(str(distribution("halfnn").locate_file("halfnn/bin/halfnn")), sys.argv)
