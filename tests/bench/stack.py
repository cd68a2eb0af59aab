#!/usr/bin/env python3
"""Times `cudaplan install` against `uv venv` and `uv pip install`, from a lock to the first `import torch`.

Usage: stack.py CUDAPLAN TOOLS FOLDER. TOOLS is a conda environment with uv and Python 3.12, which uv's venv is made
from. Exits 1 when a cold install takes over 1.3 times as long, or a second project over 1.5 times, or when the second
project adds over a tenth of its size to the disk.

Each tool's best time counts. A lost DNS answer stalls a run for 5 s, which is longer than uv's whole second project,
and can happen often enough to decide a median.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

PROFILE = "framework: torch==2.5.1\npython: '3.12'\npackages: {pip: [pandas, tqdm]}\n"
ROUNDS = 5


def seconds(script: str, folder: Path) -> float:
    os.sync()  # Neither pays for what the other has left to be written.
    start = time.perf_counter()
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def megabytes(*folders: Path) -> int:
    """Of the last folder, without the files that it shares with the others."""
    return int(subprocess.check_output(["du", "-sm", *folders], text=True).splitlines()[-1].split()[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cudaplan")
    parser.add_argument("tools", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    folder, work = arguments.folder, arguments.folder / "work"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cudaplan.yaml").write_text(PROFILE)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["CUDAPLAN_UV"] = uv = str(arguments.tools / "bin/uv")
    os.environ |= {"CUDAPLAN_CACHE": str(work / "cache"), "UV_CACHE_DIR": str(work / "cache")}
    seconds(f"{arguments.cudaplan} lock --no-image; {arguments.cudaplan} generate requirements", folder)
    scripts = {
        "uv": f"{uv} venv --python {arguments.tools}/bin/python PLACE; {uv} pip install --python PLACE "
        "-r requirements.txt; PLACE/bin/python -c 'import torch'",
        "cudaplan": f"{arguments.cudaplan} install --prefix PLACE; PLACE/current/env/bin/python -c 'import torch'",
    }
    samples: dict[tuple[str, str], list[float]] = {}
    for _ in range(ROUNDS):
        for tool, script in scripts.items():
            shutil.rmtree(work, ignore_errors=True)
            for project in ("cold", "second"):
                taken = seconds(script.replace("PLACE", f"work/{project}"), folder)
                samples.setdefault((project, tool), []).append(taken)
    size, added = megabytes(work / "second"), megabytes(work / "cache", work / "cold", work / "second")
    shutil.rmtree(work)

    print(f"best of {ROUNDS} runs on {os.cpu_count()} cores")
    met = added <= size / 10
    for project, most in (("cold", 1.3), ("second", 1.5)):
        theirs, ours = (min(samples[project, tool]) for tool in scripts)
        runs = "; ".join(" ".join(f"{one:.1f}" for one in samples[project, tool]) for tool in scripts)
        print(f"{project:8} uv {theirs:6.1f} s, cudaplan {ours:6.1f} s: {ours / theirs:.2f} times as long ({runs})")
        met &= ours <= most * theirs
    print(f"the second project adds {added} MB of its {size} MB")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
