"""`validate` on real compiled packages from PyPI, held to what the real loader does with them."""

import os
import shutil
import sys
import tempfile

from support import engine
from support.program import ProgramTest

RELEASES = ["2.5.1", "2.13.0", "2.14.0", "2.14.1", "2.16.0"]
MISMATCH = "companion-mismatch"
# A package, what it loads, the releases of PyTorch that it fits, and the cause beside the others.
# xformers 0.0.35 misses no symbol from 2.13 on, but links CUDA 12. torchcodec's other files need FFmpeg.
TABLE = [
    ("xformers==0.0.28.post3", "xformers/_C.so", RELEASES[:1], MISMATCH),
    ("xformers==0.0.35", "xformers/_C.so", [], MISMATCH),
    ("torchtext==0.18.0", "torchtext/lib/libtorchtext.so", [], MISMATCH),
    ("torchao==0.18.0", "torchao/_C_cutlass_90a.abi3.so", RELEASES[1:], MISMATCH),
    ("torchcodec==1.0.0", "torchcodec/libtorchcodec_image.so", RELEASES[1:], MISMATCH),
    ("ctranslate2==4.9.5", "libcublas.so.12", RELEASES[:1], "cuda-library-missing"),
    ("bitsandbytes==0.51.0", "bitsandbytes/libbitsandbytes_cuda{cuda}.so", RELEASES, ""),
]
# With PyTorch in memory. A name without a folder is opened as CTranslate2 opens it, and any other is a file.
LOAD = """
import ctypes, os, sys, torch
site = os.path.dirname(torch.__path__[0])
path = sys.argv[1].format(cuda=torch.version.cuda.replace(".", ""))
ctypes.CDLL(os.path.join(site, path) if "/" in path else path)
"""


class RealExtensions(ProgramTest):
    """The machine must not have CUDA 12 on the loader's path."""

    timeout = 300

    @classmethod
    def setUpClass(cls):
        """uv's cache grows to 20 GB with these releases."""
        cls.cache = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="cudaplan-uv-"))

    def setUp(self):
        super().setUp()
        self.env = self.folder / "env"
        self.python = self.env / "bin/python"
        self.uv = shutil.which("uv") or engine.uv()
        self.environment = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}

    def run_uv(self, *words, **variables):
        engine.run(self.uv, *words, env=os.environ | {"UV_CACHE_DIR": self.cache} | variables)

    def pip(self, verb, *words, **variables):
        self.run_uv("pip", verb, "--quiet", "--python", self.python, *words, **variables)

    def start(self, release):
        self.run_uv("venv", "--clear", "--no-python-downloads", "--python", sys.executable, self.env)
        self.pip("install", f"torch=={release}", "numpy")

    def verdict(self, name, gpu="A100"):
        answer = self.json("validate", "--env", self.env, "--no-device", "--gpu", gpu, status=None)
        self.check = next(check for check in answer["checks"] if check["id"] == f"extensions.{name}")
        self.assertEqual(answer["ok"], self.check["status"] != "fail", answer["checks"][0])
        return self.check["cause"] if self.check["status"] == "fail" else self.check["status"]

    def works(self, code, *words):
        return engine.run(self.python, "-c", code, *words, env=self.environment, check=False).returncode == 0

    def test_each_match_passes_and_each_mismatch_fails(self):
        for release in RELEASES:
            self.start(release)
            for package, path, fitting, cause in TABLE:
                with self.subTest(f"{package} beside torch {release}"):
                    name = package.split("=")[0]
                    self.pip("install", "--no-deps", package)
                    verdict = self.verdict(name)
                    loads = self.works(LOAD, path)
                    self.pip("uninstall", name)
                    self.assertEqual(loads, release in fitting)
                    self.assertEqual(verdict, "pass" if loads else cause, self.check)

    def test_the_named_release_fits(self):
        self.start("2.5.1")
        self.pip("install", "--no-deps", "xformers==0.0.35")
        self.assertEqual(self.verdict("xformers"), MISMATCH)
        named = self.check["fix"].split()[1].rstrip(",")
        self.pip("install", "torch==2.5.1", named)
        self.assertEqual(self.verdict("xformers"), "pass")
        self.assertTrue(self.works("import xformers._cpp_lib as own; assert not own._cpp_library_load_exception"))

    def test_a_source_build_against_other_releases_and_gpus(self):
        self.start("2.14.1")
        self.pip("install", "setuptools", "wheel", "cuda-toolkit[nvcc,cccl]==13.0.3.0")
        toolkit = next(self.env.glob("lib/*/site-packages/nvidia/cu13"))
        (toolkit / "lib/libcudart.so").symlink_to("libcudart.so.13")
        built = self.folder / "built"
        build = ["--no-cache", "--no-deps", "--no-build-isolation", "--target", built, "torch-scatter==2.1.2"]
        self.pip("install", *build, CUDA_HOME=str(toolkit), FORCE_ONLY_CUDA="1", TORCH_CUDA_ARCH_LIST="8.6")
        for release in RELEASES:
            with self.subTest(release):
                self.start(release)
                shutil.copytree(built, next(self.env.glob("lib/*/site-packages")), dirs_exist_ok=True)
                imports = self.works("import torch_scatter")
                self.assertEqual(imports, release in RELEASES[2:])
                self.assertEqual(self.verdict("torch-scatter", "RTX 3080"), "pass" if imports else MISMATCH)
        self.assertEqual(self.verdict("torch-scatter", "H100"), "gpu-too-new")
