"""Running a command, and turning however it ends into an exit status."""

import atexit
import gc
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Sequence

from shiftgauge.cli.commands import app
from shiftgauge.cli.output import say
from shiftgauge.core.errors import ShiftgaugeError, ShiftgaugeWarning

BAD_INPUT, OUR_FAULT = 2, 3


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line and exit."""
    # Idle threads that spin for long starve the working ones when the machine is busy.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # Collecting as often as Python does by default spends a tenth of a short run on objects that imports made.
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Being stopped by a supervisor then tidies up as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", ShiftgaugeWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
            app(args=arguments, prog_name="shiftgauge")
    except ShiftgaugeError as error:
        say(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except Exception:
        traceback.print_exc()
        say("This is a fault in shiftgauge, not in your data. Please report it with the lines above.")
        sys.exit(OUR_FAULT)
    finally:
        signal.signal(signal.SIGTERM, previous)
        gc.set_threshold(*thresholds)
