#!/usr/bin/env python3
"""Times each kind of input at a usual size and at ten times that.

Usage: scale.py CUDAPLAN. Exits 1 when the larger takes over 12 times as long, or 64 MB or more.
"""

import argparse
import io
import json
import os
import random
import sys
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

from explain import some_lines
from fleet import FRAMEWORKS, write_hosts

from timing import compare

STORED = Path(__file__).resolve().parents[1] / "cli/stored/release-0.1.0"
HASHES = [f"sha256:{i:064}" for i in range(20)]


def saved(path: Path, text: str) -> str:
    path.write_text(text)
    return str(path)


def profile(path: Path, times: int) -> list[str]:
    targets = [{"os": "ubuntu22.04", "gpus": ["RTX 3090", "A100"], "driver": f"550.{i}"} for i in range(3 * times)]
    keys = {"framework": "torch", "target": targets, "packages": {"pip": [f"p{i}>=1" for i in range(30 * times)]}}
    return ["generate", "dockerfile", saved(path, json.dumps(keys)), "-o", "-"]


def requirements(path: Path, times: int) -> list[str]:
    hashes = "".join(f" \\\n    --hash={one}" for one in HASHES)
    saved(path.with_suffix(".txt"), "".join(f"p{i}==1.0{hashes}\n" for i in range(150 * times)))
    return ["resolve", saved(path, f"framework: torch\npackages: {{requirements: {path.name}.txt}}\n")]


def lock(path: Path, times: int) -> list[str]:
    stored = json.loads((STORED / "cudaplan.lock").read_text())
    pins = stored["stacks"][0]["pins"]["python"]
    pins += [pins[0] | {"name": f"p{i}", "requirement": f"p{i}==1", "hashes": HASHES[:2]} for i in range(150 * times)]
    return ["generate", "requirements", saved(path.with_suffix(".lock"), json.dumps(stored)), "-o", "-"]


def facts(path: Path, times: int) -> list[str]:
    stored = json.loads((STORED / "host.json").read_text())
    stored["gpus"] = [stored["gpus"][0] | {"index": i, "bus": f"0000:{i:02x}:00.0"} for i in range(8 * times)]
    stored["processes"] = [stored["processes"][0] | {"pid": i} for i in range(30 * times)]
    return ["doctor", "--from", saved(path, json.dumps(stored))]


def fleet(path: Path, times: int) -> list[str]:
    write_hosts(path, 30 * times)
    for i, name in enumerate(FRAMEWORKS[::5]):
        saved(path.with_name(f"{i}.yaml"), f"framework: {name}\n")
    return ["fleet", "plan", f"--hosts={path}", f"--profiles={path.parent}"]


def log(path: Path, times: int) -> list[str]:
    return ["explain", saved(path, some_lines(random.Random(1)) * 2 * times)]


def archive(path: Path, times: int) -> list[str]:
    header = b"#define CUDNN_MAJOR 8\n#define CUDNN_MINOR 9\n#define CUDNN_PATCHLEVEL 7\n"
    files = {f"lib64/libcudnn_{i}.so.8.9.7": os.urandom(2 << 20) for i in range(15 * times)}
    with tarfile.open(path, "w") as tar:
        for name, content in (files | {"include/cudnn_version.h": header, "lib64/libcudnn.so.8.9.7": b""}).items():
            entry = tarfile.TarInfo(f"cuda/{name}")
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return ["install", "--archive", str(path), "--prefix", str(path.with_name("prefix"))]


INPUTS: dict[str, Callable[[Path, int], list[str]]] = {
    "a profile: 3 hosts, 30 packages": profile,
    "requirements: 150, with 20 hashes each": requirements,
    "a lock: 150 packages": lock,
    "host facts: 8 GPUs, 30 processes": facts,
    "a fleet: 30 hosts by 10 profiles": fleet,
    "a log: 10 MB": log,
    "an archive: 30 MB": archive,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cudaplan")
    program = parser.parse_args().cudaplan
    met = True
    for label, write in INPUTS.items():
        with tempfile.TemporaryDirectory() as folder:
            os.environ["CUDAPLAN_CACHE"] = f"{folder}/cache"
            afresh = ["sh", "-c", 'rm -rf "$0/cache" "$0/prefix"; exec "$@"', folder] if write is archive else []
            usual, tenfold = ([*afresh, program, *write(Path(folder, f"input-{times}"), times)] for times in (1, 10))
            met &= compare(label, usual, {"  ten times that": tenfold}, 1 / 12, 64, rounds=5)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
