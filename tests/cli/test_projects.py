"""`init --from` a project's own files, and the section that `generate pyproject` adds to one."""

from support.program import ProgramTest

HOST = ["--os", "linux", "--gpu", "T4", "--driver", "580"]
INDEX = "https://download.pytorch.org/whl"
ENVIRONMENT = """\
name: flowers
channels: [pytorch, defaults]
dependencies:
  - _libgcc_mutex=0.1=main
  - python=3.9.13=h12debd9_0
  - pytorch::pytorch=1.12.1=py3.9_cuda11.3_cudnn8_0
  - torchvision=0.13
  - numpy >=1.20, <1.24
  - ffmpeg 4.3 hf484d3e_0
  - pip
  - pip: [timm==0.6.7]
variables: {MODE: fast, HF_TOKEN: abc}
"""
POETRY = f"""\
[tool.poetry.dependencies]
python = "~3.10"
torch = {{version = "2.1.2", source = "gpu"}}
pandas = "^2.1"
tiny = "^0.0.3"
rich = {{version = "*", extras = ["jupyter"], platform = "linux"}}
[[tool.poetry.source]]
name = "gpu"
url = "{INDEX}/cu118"
"""
UV = f"""\
[project]
name = "demo"
requires-python = ">=3.9,<3.12"
dependencies = ["tqdm"]
optional-dependencies = {{cpu = ["torch==2.5.1"], cu121 = ["torch==2.5.1", "torchvision"], docs = ["mkdocs"]}}
[tool.uv.sources]
torch = [{{index = "c", extra = "cpu"}}, {{index = "g", extra = "cu121"}}]
[[tool.uv.index]]
name = "c"
url = "{INDEX}/cpu"
[[tool.uv.index]]
name = "g"
url = "{INDEX}/cu121"
"""


class InitFrom(ProgramTest):
    def adopt(self, name, text, *flags):
        """The written profile must give the answer that `init` gave."""
        self.write(name, text)
        answer = self.json("init", "--from", name, "--force", *HOST, *flags)
        versions = [[reason["version"] for reason in one["reasons"]] for one in (self.json("resolve"), answer)]
        self.assertEqual(*versions)
        return answer

    def packages(self, answer):
        return [framework["package"] for framework in answer["frameworks"]]

    def test_requirements_name_the_build(self):
        for text, packages in [
            ("torch==2.1.0+cu118\n", ["torch==2.1.0+cu118"]),
            (f"--extra-index-url {INDEX}/cu121\ntorch==2.4.1\n", ["torch==2.4.1"]),
            (f"-i {INDEX}/cu118\ntorch == 2.4  # not 2.4.1\n", ["torch==2.4.0+cu118"]),
            ("torchvision==0.16.2\n", ["torch==2.1.2"]),
            (
                "torch==1.13.1 ; sys_platform == 'darwin'\ntorch==2.2.2 \\\n ; sys_platform != 'darwin'\n",
                ["torch==2.2.2"],
            ),
            ("TensorFlow~=2.10.0\n".encode("utf-16"), ["tensorflow==2.10.1"]),
            ("tensorflow-cpu==2.15.1\n", ["tensorflow-cpu==2.15.1"]),
            ("torch==2.5.1\njax[cuda12]==0.4.38\n", ["torch==2.5.1", "jax==0.4.38"]),
        ]:
            self.assertEqual(self.packages(self.adopt("requirements.txt", text)), packages, text)
            self.assertIn("requirements: requirements.txt", self.read("cudaplan.yaml"))

    def test_a_line_that_would_replace_the_build_is_left_out_of_a_copy(self):
        text = "# ours\ntensorflow-gpu==2.8.0\nsix\n-e .\nwhat is this?\n"
        answer = self.adopt("app/requirements.txt", text)
        self.assertEqual(self.packages(answer), ["tensorflow==2.8.0"])
        self.assertEqual(self.read("app/requirements.txt"), text)
        self.assertEqual(self.read("app/requirements-cudaplan.txt"), "# ours\nsix\n-e .\nwhat is this?\n")
        self.assertIn("'what is this?' in requirements.txt", answer["warnings"][0]["text"])

    def test_a_conda_environment(self):
        answer = self.adopt("environment.yml", ENVIRONMENT)
        self.assertEqual((self.packages(answer), answer["python"]), (["torch==1.12.1+cu113"], "3.9"))
        listed = self.cudaplan("generate", "conda", "-o", "-").stdout
        for part in ("flowers", '"numpy>=1.20,<1.24"', '"ffmpeg=4.3"', "timm==0.6.7", "torchvision==0.13.1", "fast"):
            self.assertIn(part, listed)
        for part in ("_libgcc_mutex", "defaults", "HF_TOKEN"):
            self.assertIn(part, " ".join(answer["notes"]))
        self.assertNotIn("abc", self.read("cudaplan.yaml"))
        answer = self.adopt("e.yaml", "dependencies: [cudatoolkit=11.2, cudnn=8.1.0, {pip: [tensorflow<2.11]}]\n")
        self.assertEqual(
            (answer["cuda"], answer["cudnn"], self.packages(answer)), ("11.2.2", "8.1.0.77", ["tensorflow==2.10.1"])
        )

    def test_pyproject_of_poetry_and_of_uv(self):
        answer = self.adopt("pyproject.toml", POETRY)
        self.assertEqual((self.packages(answer), answer["python"]), (["torch==2.1.2+cu118"], "3.10"))
        for line in ("pandas>=2.1,<3", "tiny>=0.0.3,<0.0.4", "rich[jupyter] ; sys_platform == 'linux'"):
            self.assertIn(line, self.read("cudaplan.yaml"))
        answer = self.adopt("pyproject.toml", UV)
        self.assertEqual((self.packages(answer), answer["python"]), (["torch==2.5.1+cu121"], "3.11"))
        self.assertIn("'docs'", " ".join(answer["notes"]))

    def test_flags_outrank_the_file(self):
        self.assertEqual(
            self.packages(self.adopt("r.txt", "torch==1.4.0\n", "--framework", "torch==2.5.1")), ["torch==2.5.1"]
        )

    def test_nothing_is_written_for_bad_input_or_a_conflict(self):
        for name, text, status, words in [
            ("r.txt", "pandas\n", 2, "--framework"),
            ("r.txt", "torch==2.1.0\ntorchvision==0.20.1\n", 1, "r.txt:2"),
            ("r.txt", "torch\n-r gone.txt\n", 2, "r.txt:2"),
            ("p.toml", "[project]\nname = \n", 2, "p.toml:2"),
            ("e.yml", "framework: torch\n", 2, "dependencies"),
        ]:
            self.write(name, text)
            self.assertIn(words, self.cudaplan("init", "--from", name, *HOST, status=status).stderr)
        self.assertEqual(list(self.folder.glob("*cudaplan*")), [])


class Pyproject(ProgramTest):
    OWN = '[project]\r\nname = "mine" # kept\r\ndependencies = ["torch"]\r\n'

    def generate(self, release, *flags, status=0):
        self.write("cudaplan.yaml", f"framework: torch=={release}+cu118\n")
        return self.cudaplan("generate", "pyproject", *flags, status=status)

    def text(self):
        return (self.folder / "pyproject.toml").read_bytes().decode()

    def test_the_section_joins_an_own_file_and_is_replaced_in_place(self):
        self.write("pyproject.toml", self.OWN)
        self.assertIn("uv add numpy", self.generate("2.5.1").stderr)
        after = "\r\n[tool.ruff]\r\n"
        self.write("pyproject.toml", self.text() + after)
        self.generate("2.4.1")
        self.assertTrue(self.text().startswith(self.OWN) and self.text().endswith(after))
        self.assertEqual((self.text().count("2.5.1"), self.text().count('"torch==2.4.1+cu118"')), (0, 1))

    def test_edits_and_own_settings_are_never_lost(self):
        self.generate("2.5.1")
        edited = self.text().replace("explicit = true", "explicit = false")
        for text, words in [(self.OWN + "[tool.uv]\n", "own settings"), (edited, "was edited")]:
            self.write("pyproject.toml", text)
            self.assertIn(words, self.generate("2.4.1", status=2).stderr)
            self.assertEqual(self.text(), text)
        self.generate("2.4.1", "--force")
        self.assertTrue(self.text().startswith("[project]"))
