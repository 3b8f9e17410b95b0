"""Snakemake's own command, without a second of waiting at its start and end."""

import gc
import sys
import threading

if __name__ == "__main__":
    gc.set_threshold(200_000)  # its imports make many objects, and no garbage
    from snakemake.cli import main

    sys.argv[0] = "snakemake"
    try:
        main()
    finally:
        gc.freeze()  # or Python would collect them all as it exits
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):  # to wake the scheduler, which has ended
                thread.cancel()
