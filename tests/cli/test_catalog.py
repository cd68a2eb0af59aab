"""Look-ups in the catalog, updates of it, and a site's own rows."""

import hashlib
import os
import shutil

from support import checker
from support.mirror import Mirror
from support.program import TOP, ProgramTest


class CatalogTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.environment = os.environ | {f"XDG_{kind}_HOME": str(self.folder / kind) for kind in ("DATA", "CONFIG")}

    def newest(self):
        return self.resolve("torch")["frameworks"][0]["version"]


class Lookups(CatalogTest):
    def test_the_counts_are_those_of_the_tables(self):
        for row in self.json("catalog", "list")["frameworks"]:
            builds = [build for build in checker.BUILDS[row["framework"]] if build["delivery"] != "cpu"]
            read = [build for build in builds if build["evidence"] == "package"]
            self.assertEqual((row["gpu_builds"], row["read_from_packages"]), (len(builds), len(read)))

    def test_a_card_has_the_cudas_that_know_it(self):
        for card, last in [("K80", "11.8"), ("GTX 1080", "12.9")]:
            self.assertEqual(checker.series(self.json("catalog", "show", card)["cuda"][-1]["cuda"]), last)

    def test_what_is_listed_for_a_driver_resolves_on_it(self):
        rows = [row for row in self.json("catalog", "list", "--driver", "570")["frameworks"] if row["newest"]]
        self.assertEqual(len(rows), len(checker.BUILDS))
        for row in rows:
            for end in ("oldest", "newest"):
                answer = self.resolve(f"{row['framework']}=={row[end]}", driver="570")
                self.assertNotIn("minor-version-compatibility", [warning["code"] for warning in answer["warnings"]])

    def test_it_tells_a_package_from_a_document(self):
        evidence = {
            (row["variant"], row["platform"]): row["evidence"]
            for row in self.json("catalog", "show", "torch==2.5.1")["builds"]
        }
        self.assertEqual(
            (evidence["cu124", "linux-x86_64"], evidence["cu118", "linux-x86_64"]), ("package", "document")
        )
        self.assertIn("read from the package", self.resolve("torch==2.5.1")["reasons"][0]["text"])
        self.assertIn("taken from documents", self.resolve("torch==2.5.1+cu118")["reasons"][0]["text"])

    def test_a_later_release_gets_the_catalog_s_date(self):
        text = self.resolve("jax==99", status=1)["conflict"]["text"]
        self.assertIn(checker.table("edition")[0]["date"], text)
        self.assertIn("catalog update", text)


class Updates(CatalogTest):
    def export(self, release, date="2999-01-01"):
        """The built-in catalog with one more release of PyTorch."""
        shutil.copytree(TOP / "profiles/catalog", self.folder / "tables", dirs_exist_ok=True)
        last = next(
            row for row in reversed(checker.BUILDS["pytorch"]) if row["default"] == "yes" and row["arch"] == "x86_64"
        )
        row = last | {"version": release, "package": f"torch=={release}"}
        self.write("tables/builds/pytorch.tsv", self.read("tables/builds/pytorch.tsv") + "\t".join(row.values()) + "\n")
        self.write("tables/edition.tsv", f"date\n{date}\n")
        self.cudaplan("catalog", "export", "--from", "tables", "-o", "catalog.txt")
        return (self.folder / "catalog.txt").read_bytes()

    def test_updates_are_taken_and_taken_back_in_turn(self):
        built_in = self.newest()
        self.export("90.0.0")
        self.assertEqual(self.json("catalog", "update", "--from", "catalog.txt")["added"], ["PyTorch 90.0.0"])
        self.assertFalse(self.json("catalog", "update", "--from", "catalog.txt")["changed"])
        mirror = Mirror(self.folder)
        self.addCleanup(mirror.close)
        digest = hashlib.sha256(self.export("91.0.0")).hexdigest()
        self.cudaplan("catalog", "update", "--from", f"{mirror.url}/catalog.txt", "--sha256", "0" * 64, status=3)
        self.assertEqual(self.newest(), "90.0.0")
        self.cudaplan("catalog", "update", "--from", f"{mirror.url}/catalog.txt", "--sha256", digest)
        for release in ("91.0.0", "90.0.0", built_in):
            self.assertEqual(self.newest(), release)
            self.cudaplan("catalog", "revert")

    def test_a_bad_catalog_is_refused_and_the_old_one_stays(self):
        self.export("90.0.0")
        self.cudaplan("catalog", "update", "--from", "catalog.txt")
        good = self.export("91.0.0")
        first, rest = good.split(b"\n", 1)
        for text, words in [
            (good[: len(good) // 2], "cut short"),
            (good[: good.rindex(b"\n@ ") + 1], "cut short"),
            (good.replace(b"torch==91", b"torch==92"), "damaged"),
            (first.replace(b" 1 ", b" 2 ", 1) + b"\n" + rest, "format"),
            (b"<html>", "not a catalog"),
            (b"", "not a catalog"),
            (self.export("91.0.0", "2000-01-01"), "older"),
        ]:
            self.write("bad.txt", text)
            self.assertIn(words, self.cudaplan("catalog", "update", "--from", "bad.txt", status=2).stderr)
            self.assertEqual(self.newest(), "90.0.0")

    def test_verify_finds_each_kind_of_fault(self):
        for table, old, new, words in [
            ("builds/jax.tsv", "jax==0.5.0\t", "jax==0.5.1\t", "another version"),
            ("builds/jax.tsv", " jax-build\t", " nobody\t", "sources.tsv lacks 'nobody'"),
            ("builds/jax.tsv", "\n0.4.27\t", "\n0.9.27\t", "ascending"),
            ("builds/jax.tsv", "\tcu13\tlinux\tx86_64\tno", "\tcu13\tlinux\tx86_64\tyes", "two defaults"),
            ("builds/jax.tsv", "\t12.3\t", "\t12.99\t", "cuda.tsv"),
            ("offers.tsv", "sha256:", "sha256:0", "checksum"),
            ("gpus.tsv", "\t8.6\t", "\t8.5\t", "generations.tsv"),
            ("tools.tsv", "slim-image", "other", "needs that row"),
        ]:
            shutil.copytree(TOP / "profiles/catalog", self.folder / "tables", dirs_exist_ok=True)
            self.write(f"tables/{table}", self.read(f"tables/{table}").replace(old, new, 1))
            self.assertIn(words, self.cudaplan("catalog", "verify", "--from", "tables", status=1).stderr)
            self.cudaplan("catalog", "update", "--from", "tables", status=2)

    def test_a_lock_outlives_an_update_until_it_is_upgraded(self):
        before = self.newest()
        self.write("cudaplan.yaml", "framework: torch\n")
        self.cudaplan("lock", "--offline")
        lock = self.read("cudaplan.lock")
        self.export("90.0.0")
        self.cudaplan("catalog", "update", "--from", "catalog.txt")
        self.assertEqual(self.json("lock", "--offline")["state"], "up to date")
        moves = self.json("lock", "--upgrade", "--offline")["changes"]
        self.assertEqual([(move["name"], move["to"].split()[0]) for move in moves], [("PyTorch", "90.0.0")])
        self.assertEqual(self.read("cudaplan.lock"), lock)
        self.write("cudaplan.yaml", "framework: torch\npackages: {pip: [tqdm]}\n")
        self.assertEqual(self.json("lock", "--offline")["frameworks"][0]["version"], before)
        self.cudaplan("lock", "--upgrade", "--offline", "--yes")
        self.assertEqual(self.json("resolve")["frameworks"][0]["version"], "90.0.0")


class Overlays(CatalogTest):
    def test_a_site_adds_and_changes_rows(self):
        self.cudaplan("resolve", "--framework", "torch", "--gpu", "Zebra 9", status=2)
        self.write("CONFIG/cudaplan/overlay/gpus.tsv", "name\tcapability\tby_name\nZebra 9\t8.6\tyes\n")
        self.write(
            "CONFIG/cudaplan/overlay/builds/pytorch.tsv",
            "version\tvariant\tos\tarch\tpython\n2.5.1\tcu124\tlinux\tx86_64\t3.9-3.10\n",
        )
        answer = self.resolve("torch==2.5.1+cu124", gpu="Zebra 9")
        self.assertEqual(answer["python"], "3.10")
        self.assertIn("site", answer["reasons"][0]["text"])
        self.assertEqual(len(self.json("catalog", "verify")["overlays"]), 2)

    def test_a_bad_row_is_reported_at_its_own_line(self):
        self.write("CONFIG/cudaplan/overlay/gpus.tsv", "name\tcapability\n# ours\nZebra 9\teight\n")
        self.assertIn(
            "overlay/gpus.tsv:3", self.cudaplan("resolve", "--framework", "torch", "--gpu", "T4", status=2).stderr
        )
