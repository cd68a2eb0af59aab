"""Profiles as people save them, and the errors for bad ones."""

import json
import random

from support.program import ProgramTest

CLEAN = """\
name: flowers
framework: tensorflow==2.10
python: "3.10"
target:
  os: ubuntu22.04
  gpus: [RTX 3060 Ti]
  driver: "535.104.05"
packages:
  pip: [pandas]
  system: [git]
env: {GREETING: "xin chào"}
image:
  command: [python, train.py]
  ports: [8888]
"""


class Spellings(ProgramTest):
    def test_every_form_gives_the_clean_files_answer(self):
        crlf = CLEAN.replace("\n", "\r\n")
        forms = {
            "bom": b"\xef\xbb\xbf" + CLEAN.encode(),
            "crlf": crlf,
            "utf-16le": b"\xff\xfe" + crlf.encode("utf-16-le"),
            "utf-16be": b"\xfe\xff" + crlf.encode("utf-16-be"),
            "letter case": CLEAN.replace("framework: tensorflow", "Framework: TensorFlow")
            .replace("os: ubuntu", "OS: Ubuntu ")
            .replace("gpus: [RTX 3060 Ti]", "GPUs: [rtx 3060 ti]"),
            "single values": CLEAN.replace("[python, train.py]", "python train.py").replace("[", "").replace("]", ""),
            "unquoted": CLEAN.replace('"3.10"', "3.10").replace('"535.104.05"', "535.104.05"),
            "map": CLEAN.replace("tensorflow==2.10", "{name: tensorflow, version: 2.10}"),
            "list": CLEAN.replace("framework: tensorflow==2.10", "frameworks: [tensorflow-gpu == 2.10.*]"),
            "markers": f"---\n# A comment\n\t# and one after a tab\n{CLEAN}---\n",
            "no last newline": CLEAN.rstrip(),
        }
        expected = self.generated("dockerfile", CLEAN)
        self.cudaplan("lock", "--offline")
        for name, form in forms.items():
            with self.subTest(name):
                self.assertEqual(self.generated("dockerfile", form, "--no-lock"), expected)
                self.cudaplan("lock", "--check")

    def test_what_a_web_page_adds_is_named(self):
        self.write(
            "p.yaml",
            "```yaml\nframework:\u00a0torch\ntarget:\n\u00a0\u00a0os: linux\n\u00a0\nenv: {A: a\u00a0b}\n```\n",
        )
        errors = self.json("resolve", "p.yaml", status=2)["errors"]
        found = [(error["line"], "fence" in error["text"], "no-break" in error["text"]) for error in errors]
        self.assertEqual(
            found, [(1, True, False), (2, False, True), (4, False, True), (5, False, True), (7, True, False)]
        )

    def test_standard_input(self):
        self.assertEqual(json.loads(self.cudaplan("resolve", "-", "--json", stdin=CLEAN).stdout)["python"], "3.10")

    def test_flags_override_the_file_and_framework_alone_skips_the_default_file(self):
        self.write("cudaplan.yaml", CLEAN)
        answer = self.json("resolve", "--python", "3.8", "--gpu", "T4", "--gpu", "V100")
        self.assertEqual(answer["python"], "3.8")
        self.assertEqual([r["version"] for r in answer["reasons"] if r["subject"] == "gpu"], ["7.5", "7.0"])
        self.assertEqual(self.resolve("torch==2.5.1")["python"], "3.12")
        self.assertEqual(self.json("resolve", "cudaplan.yaml", "--framework", "torch==2.5.1")["python"], "3.10")


class Extends(ProgramTest):
    def test_maps_merge_packages_merge_by_name_and_other_lists_replace(self):
        self.write("project/lab/tools.txt", "tqdm\n")
        self.write(
            "project/lab/base.yaml",
            "framework: {name: tensorflow, version: 2.8}\npython: 3.7\n"
            "target: {os: rhel8, gpus: [T4, V100], driver: 470}\n"
            "packages: {pip: [Scikit_Learn==1.0, pandas], system: [git], requirements: tools.txt}\n"
            "env: {A: one, B: two, C: three}\nimage: {ports: [80, 81], workdir: /lab}\n",
        )
        self.write(
            "project/child.yaml",
            "extends: lab\\base.yaml\nframework: {version: 2.10}\npython:\ntarget: {gpus: [A100]}\n"
            "packages: {pip: [scikit-learn>=1.3, rich], system: curl}\nenv: {B: deux, C: }\nimage: {ports: 82}\n",
        )
        self.cudaplan("lock", "project/child.yaml", "--offline")
        project = json.loads(self.read("project/child.lock"))["project"]
        self.assertEqual(project["pip"], ["scikit-learn>=1.3", "pandas", "rich"])
        self.assertEqual((project["system"], project["ports"], project["workdir"]), (["git", "curl"], ["82"], "/lab"))
        self.assertEqual(project["env"], [{"name": "A", "value": "one"}, {"name": "B", "value": "deux"}])
        self.assertEqual(project["requirements"], ["lab/tools.txt"])
        answer = self.json("resolve", "project/child.yaml")
        self.assertEqual((answer["frameworks"][0]["version"], answer["python"]), ("2.10.1", "3.10"))
        self.assertEqual([r["version"] for r in answer["reasons"] if r["subject"] == "gpu"], ["8.0"])
        self.assertIn("RHEL 8", str(answer["reasons"]))

    def test_a_cycle_is_named_even_through_a_link(self):
        self.write("a.yaml", "framework: torch\nextends: b.yaml\n")
        self.write("b.yaml", "\n\nextends: link.yaml\n")
        (self.folder / "link.yaml").symlink_to("a.yaml")
        self.assertEqual(
            self.cudaplan("resolve", "a.yaml", status=2).stderr,
            "b.yaml:3:10: error: 'extends' forms a cycle: a.yaml -> b.yaml -> link.yaml\n"
            "  fix: remove one 'extends' of the cycle\n",
        )


class Faults(ProgramTest):
    def errors(self, content):
        self.write("p.yaml", content)
        return self.json("resolve", "p.yaml", status=2)["errors"]

    def test_all_of_a_files_faults_at_once(self):
        self.write(
            "p.yaml",
            "framework: tensorflw==2.10\npyhton: 3.10\ncuda: 11.2\ncuda: 11.8\ncudnn: >=8.1\n"
            "target:\n\tgpus: [RTX 3065 Ti]\n  os: ubunto22.04\n  driver: 12.2\n",
        )
        done = self.cudaplan("resolve", "p.yaml", status=2)
        self.assertEqual(done.stdout, "")
        self.assertEqual(
            done.stderr,
            "p.yaml:1:12: error: unknown framework 'tensorflw'\n"
            "  fix: did you mean 'tensorflow'?\n"
            "p.yaml:2:1: error: unknown key 'pyhton'\n"
            "  fix: did you mean 'python'?\n"
            "p.yaml:4:1: error: duplicate key 'cuda', first on line 3\n"
            "  fix: keep one of the two\n"
            "p.yaml:5:8: error: YAML reads a value that starts with '>' as a block of text\n"
            '  fix: put the value in quotes, as in ">=3.9"\n'
            "p.yaml:7:1: error: a tab indents this line\n"
            "  fix: YAML allows only spaces there; use two for each level\n"
            "p.yaml:7:10: error: unknown GPU 'RTX 3065 Ti'\n"
            "  fix: did you mean 'GeForce RTX 3060 Ti'? Or give its compute capability "
            "(nvidia-smi --query-gpu=compute_cap --format=csv)\n"
            "p.yaml:8:7: error: unknown operating system 'ubunto22.04'\n"
            "  fix: did you mean 'ubuntu22.04'? Or write 'linux' for any distribution\n"
            "p.yaml:9:11: error: '12.2' is a CUDA version, not a driver\n"
            "  fix: write what nvidia-smi shows as 'Driver Version', not its 'CUDA Version'\n",
        )

    def test_each_fault_has_its_line_cause_and_fix(self):
        for second_line, words in [
            ("gpu: T4", "belongs under 'target:'"),
            ("target: {cuda: 11.8}", "belongs at the top level"),
            ("Framework: tf", "duplicate key"),
            ("frameworks: [tf]", "both 'framework' and 'frameworks'"),
            ("python: !=3.9", "as a tag"),
            ("python: three", "not a version of Python"),
            ("python: [3.9, 3.10]", "expected one value"),
            ('name: "open\n  python: 3.9', "never closed"),
            ("nvcc: maybe", "neither true nor false"),
            ("cuda_source: weels", "did you mean 'wheels'"),
            ("<<: {python: 3.9}", "merge keys"),
            ("extends: nowhere.yaml", "no profile"),
            ("target: {gpus: RTX 4000}", "different compute capabilities"),
            ("packages: {pip: [numpy>=1,<2]}", "in quotes"),
            ("packages: {pip: ['--index-url http://example.invalid']}", "not a pip requirement"),
            ("packages: {pip: ['a; touch x']}", "not a pip requirement"),
            ("packages: {pip: ['a --hash=sha256:0']}", "not a pip requirement"),
            ("packages: {pip: ['a @ https://me:secret@example.invalid/a.whl']}", "password or token"),
            ("packages: {conda: [cudatoolkit=11.8]}", "would replace"),
            ("packages: {conda: ['x -c other']}", "not a conda package"),
            ("packages: {system: ['git; id']}", "not a system package"),
            ("packages: {system: [curl-]}", "not a system package"),
            ("packages: {requirements: missing.txt}", "no requirements file"),
            ("env: {'A B': c}", "not a variable name"),
            ('env: {A: "x\\nRUN id"}', "one line"),
            ("env: {PROMPT_COMMAND: id}", "special meaning"),
            ("env: {HF_TOKEN: hf_abc}", "looks like a secret"),
            ('image: {base: "x\\nRUN id"}', "line break"),
            ("image: {workdir: /a/$HOME}", "working folder"),
            ("image: {ports: [70000]}", "not a port"),
            ("image: {command: a && b}", "shell syntax"),
            (b"name: caf\xe9", "not UTF-8"),
        ]:
            with self.subTest(second_line):
                line = second_line if isinstance(second_line, bytes) else second_line.encode()
                error = self.errors(b"framework: torch\n" + line + b"\n")[0]
                self.assertEqual(error["file"], "p.yaml")
                self.assertGreaterEqual(error["line"], 2)
                self.assertRegex(f"{error['text']} {error['fix']}", words)
                self.assertNotIn("hf_abc", str(error))

    def test_files_that_are_no_profile(self):
        self.assertIn("names no framework", self.errors("")[0]["text"])
        self.assertIn("space after each colon", self.errors("framework:torch\n")[0]["fix"])
        self.assertIn("second YAML document", self.errors("framework: tf\n---\nframework: torch\n")[0]["text"])
        self.assertIn("Is a directory", self.cudaplan("resolve", ".", status=2).stderr)

    def test_damaged_profiles_never_crash_it(self):
        dice = random.Random(1)
        pieces = [bytes([byte]) for byte in b"\t\n :-[]{},&*!|>'\"#?%\\\x00\xff"] + [b"---\n", b"&a ", b"*a "]
        for _ in range(300):
            content = bytearray(CLEAN.encode())
            for _ in range(dice.randrange(1, 4)):
                at = dice.randrange(len(content))
                content[at : at + dice.randrange(3)] = dice.choice(pieces)
            self.write("p.yaml", bytes(content))
            done = self.cudaplan("generate", "dockerfile", "p.yaml", "-o", "-", "--json", status=None)
            self.assertIn(done.returncode, (0, 1, 2), content)
            self.assertEqual(json.loads(done.stdout)["ok"], done.returncode == 0, content)
