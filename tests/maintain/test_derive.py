"""profiles/maintain against one real wheel, which pip finds in a folder. It needs that tool's requirements."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROFILES = Path(__file__).resolve().parents[2] / "profiles"
PACKAGE = "cupy-cuda13x==13.6.0"


class Derive(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(scratch.name)
        wheel = [
            "--no-deps",
            "--only-binary=:all:",
            "--python-version=3.13",
            "--platform=manylinux2014_x86_64",
            PACKAGE,
        ]
        subprocess.run([sys.executable, "-m", "pip", "download", "-q", "-d", cls.folder / "wheels", *wheel], check=True)

    def derive(self, *words, status):
        places = ["--notes", self.folder / "notes", "--catalog", self.folder / "catalog"]
        done = subprocess.run(
            [sys.executable, "-B", PROFILES / "maintain/derive.py", *places, *words],
            env=os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.folder / "wheels")},
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def test_it_describes_a_wheel(self):
        text = self.derive(next((self.folder / "wheels").iterdir()), status=0)
        for line in ("cuda +13.0", "sm +7.5 8.0 ", "links .*libcublas.so.13", "requires .*numpy"):
            self.assertRegex(text, f"(?m)^{line}")

    def test_it_finds_and_mends_a_wrong_cell_and_a_missing_row(self):
        shutil.copytree(PROFILES / "catalog", self.folder / "catalog")
        table = self.folder / "catalog/builds/cupy.tsv"
        lines = table.read_text().splitlines(keepends=True)
        listed = next(line for line in lines if f"x86_64\tno\t{PACKAGE}" in line and "\tlinux\t" in line)
        right = listed.replace("3.9-3.13", "3.13")  # The folder has the one wheel.
        for row, words in [(right.replace("\t7.5 8.0 ", "\t7.0 "), "sm is '7.0 "), ("", "not in the catalog")]:
            table.write_text("".join(lines).replace(listed, row))
            self.assertIn(words, self.derive("cupy", "--binaries=all", status=1))
            self.derive("cupy", "--write", status=0)
            self.assertIn(right, table.read_text())
            self.derive("cupy", status=0)
