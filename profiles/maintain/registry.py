"""Wheels from the package index that pip is set up for, one at a time. What was read is kept; the wheels are not."""

import dataclasses
import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.parse
from pathlib import Path

from packaging.utils import canonicalize_name

from wheel import Library, Name, Reading, read_wheel

LIST_SECONDS = 6 * 3600  # A wheel never changes, but a project's list of them does.


def pip(*words: str, check: bool = True) -> str:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir", *words]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode and (check or "No matching distribution" not in result.stderr):
        raise RuntimeError(f"pip {' '.join(words)} failed: {result.stderr.strip()[-400:]}")
    return result.stdout


def selecting(name: Name) -> list[str]:
    """The options with which pip takes just this wheel, on any machine."""
    tags = ["--python-version", name.python or "3.12", "--abi", name.abi, "--platform", name.tag]
    plain = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
    return [*tags, *plain, f"{name.distribution}==={name.version}"]


class Registry:
    def __init__(self, notes: Path) -> None:
        self.notes = notes
        notes.mkdir(parents=True, exist_ok=True)

    def wheels(self, distribution: str) -> list[Name]:
        """All that are not yanked. pip logs each link that it meets."""
        note = self.notes / f"{distribution}.json"
        if not note.exists() or time.time() - note.stat().st_mtime > LIST_SECONDS:
            lines = pip(
                "index", "versions", "-vv", "--pre", "--ignore-requires-python", distribution, check=False
            ).splitlines()
            found = (re.search(r"/([^/\s#]+\.whl)", line) for line in lines if "yanked" not in line)
            files = {urllib.parse.unquote(link[1]) for link in found if link}
            note.write_text(
                json.dumps(sorted(file for file in files if canonicalize_name(file.split("-")[0]) == distribution))
            )
        return [name for name in map(Name.of, json.loads(note.read_text())) if name.platform]

    def known(self, name: Name) -> Reading | None:
        note = self.notes / f"{name.file}.json"
        if not note.exists():
            return None
        fields = json.loads(note.read_text())
        if fields["libraries"] is not None:
            fields["libraries"] = {path: Library(**library) for path, library in fields["libraries"].items()}
        return Reading(**fields)

    def keep(self, name: Name, reading: Reading) -> Reading:
        (self.notes / f"{name.file}.json").write_text(json.dumps(dataclasses.asdict(reading)))
        return reading

    def metadata(self, name: Name) -> Reading:
        """pip asks the index for that part of the wheel alone."""
        if reading := self.known(name):
            return reading
        dry_run = ["--dry-run", "--ignore-installed", "--target=unused", "--use-feature=fast-deps"]
        report = json.loads(pip("install", "--quiet", "--report=-", *dry_run, *selecting(name)))
        fields = report["install"][0]["metadata"]
        return self.keep(name, Reading(fields.get("requires_dist", []), fields.get("requires_python", "")))

    def whole(self, name: Name, wanted: re.Pattern[str]) -> Reading:
        if (reading := self.known(name)) and reading.libraries is not None:
            return reading
        with tempfile.TemporaryDirectory() as folder:
            pip("download", "--quiet", "--dest", folder, *selecting(name))
            return self.keep(name, read_wheel(next(Path(folder).iterdir()), wanted))
