#!/usr/bin/env python3
"""Times `cudaplan doctor` against `env-doctor check` on this host, as whole processes.

Usage: unshare --net doctor.py CUDAPLAN ENV-DOCTOR. Exits 1 when cudaplan is under 5 times faster.
"""

import argparse
import os
import socket
import sys
import tempfile
from pathlib import Path

from timing import compare


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cudaplan", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("rival", type=lambda path: str(Path(path).resolve()))
    arguments = parser.parse_args()
    if any(name.startswith(("eth", "en", "wl")) for _, name in socket.if_nameindex()):
        parser.error("env-doctor would fetch its tables: run this under 'unshare --net'")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder
        ours = {"cudaplan doctor": [arguments.cudaplan, "doctor"]}
        # Both exit 1 on a host that has a fault, such as no GPU.
        return 0 if compare("env-doctor check", [arguments.rival, "check"], ours, least_ratio=5, statuses=(0, 1)) else 1


if __name__ == "__main__":
    sys.exit(main())
