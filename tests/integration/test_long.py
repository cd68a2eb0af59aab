"""The opt-in suite: real frameworks and real CUDA libraries, by every route."""

import functools
import hashlib
import os
import shutil
import sys
import tarfile

from integration.builds import LOAD, BuildTest, StandInTorchTest
from support import engine
from support.program import BINARY

CUDA_11 = "libcudart.so.11.0 libcublas.so.11 libcublasLt.so.11 libcufft.so.10 libcurand.so.10 libcusolver.so.11 libcusparse.so.11 libcudnn.so.8"
CUDA_10 = "libcudart.so.10.0 libcublas.so.10.0 libcufft.so.10.0 libcurand.so.10.0 libcusolver.so.10.0 libcusparse.so.10.0 libcudnn.so.7"

# PyTorch links its libraries. cuDNN opens its parts later, so they are loaded here too.
TORCH_LIBRARIES = """\
import ctypes, glob, torch, torchvision
root = torch.__path__[0]
parts = glob.glob(root + "/lib/libtorch_cuda*.so") + glob.glob(root + "/../nvidia/cudnn/lib/libcudnn*.so.*")
[ctypes.CDLL(part) for part in parts]
print("cudnn", torch.backends.cudnn.version(), len(parts) > 5, torchvision.__version__)
"""


class WheelCarried(BuildTest):
    def setUp(self):
        super().setUp()
        self.write(
            "cudaplan.yaml",
            "framework: torch==2.5.1\npackages: {pip: [torchvision]}\nimage: {command: python train.py}\n",
        )

    def test_dockerfile(self):
        self.build_image()
        self.in_image()
        self.assert_trained("2.5.1")
        self.assertIn("cudnn 90100 True 0.20.1", self.in_image("python", "-c", TORCH_LIBRARIES).stdout)
        remove = 'find /opt/cudaplan -name "libcudnn*" -delete && python -c "$0"'
        self.assertIn(
            "libcudnn.so.9: cannot open", self.in_image("sh", "-c", remove, TORCH_LIBRARIES, user=0, check=False).stdout
        )

    def test_bash(self):
        self.install()
        self.activated("python", "train.py")
        self.assert_trained("2.5.1")
        self.assertIn("cudnn 90100 True 0.20.1", self.activated("python", "-c", TORCH_LIBRARIES).stdout)
        self.assertIn("is already in", self.install().stdout)
        self.in_clean_container("find 'my env' -name 'libcudnn*' -delete")
        done = self.install(check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("libcudnn.so.9: cannot open", done.stdout)


class FromCondaForge(BuildTest):
    def test_dockerfile(self):
        self.write("cudaplan.yaml", "framework: tensorflow==2.6\nimage: {command: python train.py}\n")
        self.build_image()
        self.in_image()
        self.assert_trained("2.6.5")
        self.assertIn("cudnn 8100", self.in_image("python", "-c", LOAD, *CUDA_11.split()).stdout)
        remove = 'find /opt/cudaplan -name "libcudnn*" -delete && python -c "$0" libcudnn.so.8'
        self.assertIn("libcudnn.so.8: cannot open", self.in_image("sh", "-c", remove, LOAD, user=0, check=False).stdout)

    def test_dockerfile_for_tensorflow_1_15(self):
        self.write("cudaplan.yaml", "framework: tensorflow==1.15\n")
        self.build_image()
        self.in_image("python", "train.py")
        self.assert_trained("1.15.5")
        self.assertIn("cudnn 7605", self.in_image("python", "-c", LOAD, *CUDA_10.split()).stdout)

    def test_bash(self):
        self.write("cudaplan.yaml", "framework: tensorflow==2.6\n")
        self.install()
        self.activated("python", "train.py")
        self.assert_trained("2.6.5")
        self.assertIn("cudnn 8100", self.activated("python", "-c", LOAD, *CUDA_11.split()).stdout)
        self.write("load.py", LOAD)
        self.assertIn(
            "cudnn 8100", self.in_clean_container(f"env -i my*/current/env/bin/python load.py {CUDA_11}").stdout
        )
        self.assertIn("is already in", self.install().stdout)
        self.in_clean_container("find 'my env' -name 'libcudnn*' -delete")
        done = self.install(check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn("libcudnn.so.8: cannot open", done.stdout)

    def test_environment_yml(self):
        self.write("cudaplan.yaml", "framework: tensorflow==2.1\npackages: {pip: [tqdm]}\nenv: {A: b c}\n")
        self.cudaplan("generate", "conda")
        shutil.copy(next(self.mirror.folder.rglob("micromamba-linux-64")), self.folder / "micromamba")
        use = "./micromamba run -p ./env sh -c 'export LD_LIBRARY_PATH=$CONDA_PREFIX/lib; python train.py && python -c \"$0\" libcudnn.so.7 && echo $A'"
        done = self.in_clean_container(f"./micromamba create -qy -p ./env -f environment.yml; {use} '{LOAD}'")
        self.assertIn("cudnn 7605\nb c\n", done.stdout)
        self.assert_trained("2.1.4")


@functools.cache
def real_libraries():
    """conda-forge's CUDA 10.0 and cuDNN 7.6, the real files, laid out as NVIDIA's toolkit and archive are."""
    source = engine.conda_environment("cuda-10.0", "cudatoolkit=10.0", "cudnn=7.6.5") / "lib"
    toolkit, cudnn = engine.workspace() / "toolkit/lib64", engine.workspace() / "cudnn/cuda/lib64"
    for folder in (toolkit, cudnn):
        folder.mkdir(parents=True)
    for path in [*source.glob("libcu*.so*"), *source.glob("libgomp.so*")]:
        shutil.copy(path, cudnn if "cudnn" in path.name else toolkit, follow_symlinks=False)
    return toolkit.parent, cudnn.parent


class FromNvidiaTest(BuildTest):
    """NVIDIA's servers and images cannot be reached. The wrappers are stand-ins; the libraries in them are real."""

    def serve(self, part, write):
        if part["download"]:
            path = self.mirror.path("nvidia/" + part["download"]["path"])
            if not path.exists():
                write(path)
            part["download"]["checksum"] = "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest()

    def serve_downloads(self, stack):
        toolkit, cudnn = real_libraries()

        def runfile(path):
            script = 'for a; do case $a in --toolkitpath=*) to=${a#*=};; esac; done; mkdir -p "$to"; tail -n +2 "$0" | tar -xC "$to"; exit\n'
            with path.open("wb") as file:
                file.write(script.encode())
                with tarfile.open(fileobj=file, mode="w|") as archive:
                    archive.add(toolkit / "lib64", "lib64")

        def tarball(path):
            with tarfile.open(path, "w:gz", compresslevel=1) as archive:
                archive.add(cudnn, "cuda")

        self.serve(stack["cuda"], runfile)
        self.serve(stack["cudnn"], tarball)


class FromNvidia(FromNvidiaTest):
    def test_archives(self):
        self.write("cudaplan.yaml", "framework: tensorflow==1.15\ncuda_source: archives\n")
        self.edit_lock(self.serve_downloads)
        self.install()
        self.assertIn("cudnn 7605", self.activated("python", "-c", LOAD, *CUDA_10.split()).stdout)
        self.build_image()
        self.assertIn("cudnn 7605", self.in_image("python", "-c", LOAD, *CUDA_10.split()).stdout)

    def test_the_hosts_own_toolkit(self):
        self.write("cudaplan.yaml", "framework: tensorflow==1.15\ncuda_source: existing\n")
        self.edit_lock(self.serve_downloads)
        mount = [f"--volume={real_libraries()[0]}:/usr/local/cuda-10.0:ro"]
        self.assertNotIn("cudatoolkit", self.install(*mount).stdout)
        self.assertIn("cudnn 7605", self.activated("python", "-c", LOAD, *CUDA_10.split(), options=mount).stdout)

    def test_a_cuda_base_image(self):
        self.write("cudaplan.yaml", "framework: tensorflow==2.6\ncuda_source: image\n")
        base = self.json("resolve")["base_image"]
        libraries = engine.conda_environment("cuda-11.2", "cudatoolkit=11.2", "cudnn=8.1") / "lib"
        fill = "mkdir -p /usr/local/cuda/lib64 && cp -a /from/libcu*.so* /usr/local/cuda/lib64"
        self.docker(
            "run", "--name=base", "--network=none", f"--volume={libraries}:/from:ro", engine.SLIM, "sh", "-c", fill
        )
        self.docker("commit", "base", base)
        self.addCleanup(self.docker, "rmi", "--force", base)
        self.docker("rm", "base")
        self.assertNotIn("cudatoolkit", self.build_image().stdout)
        self.in_image("python", "train.py")
        self.assert_trained("2.6.5")


class InProcess(FromNvidiaTest):
    def test_cudnn_8_1_from_a_mirror(self):
        source = engine.conda_environment("cuda-11.2", "cudatoolkit=11.2", "cudnn=8.1")
        top = "cudnn-linux-x86_64-8.1.0.77_cuda11-archive"
        with tarfile.open(self.mirror.path(f"{top}.tar"), "w") as archive:
            for path in [*source.glob("lib/libcudnn*"), *source.glob("include/cudnn*")]:
                archive.add(path, f"{top}/{path.relative_to(source)}")
        install = [BINARY, "install", "--archive", f"{self.mirror.url}/{top}.tar", "--prefix", self.folder / "p"]
        output = engine.run(*install, env={"CUDAPLAN_CACHE": str(self.folder / "cache")}, umask=0o077).stdout
        self.assertIn("Installed cuDNN 8.1.0", output)
        loaded = self.cudaplan("run", "--prefix", "p", "--", sys.executable, "-c", LOAD, "libcudnn.so.8")
        self.assertEqual(loaded.stdout, "cudnn 8100\n")

    def test_the_installer_and_the_archive_travel_in_a_bundle(self):
        self.write("cudaplan.yaml", "framework: tensorflow==1.15\ncuda_source: archives\n")
        self.edit_lock(self.serve_downloads)
        self.write("load.py", LOAD)
        self.with_cudaplan("cudaplan bundle -o b")
        script = f"cudaplan install --bundle b --prefix p; . p/activate; python train.py; python load.py {CUDA_10}"
        self.assertIn("cudnn 7605", self.offline(script))
        self.assert_trained("1.15.5")


class InProcessCompiler(StandInTorchTest):
    def test_nvcc_finds_the_gathered_headers(self):
        self.add_wheel("torch", "2.5.1+cu121", self.torch_code.replace("11.8", "12.1"), index="cu121")
        self.write("cudaplan.yaml", "framework: torch==2.5.1+cu121\nnvcc: true\n")
        self.write("kernel.cu", "#include <cuda_runtime.h>\n__global__ void k() {}\n")
        environment = os.environ | self.mirror.variables() | {"CUDAPLAN_CACHE": str(self.folder / "cache")}
        for command in (["install", "--no-reuse"], ["run", "--", "nvcc", "-c", "kernel.cu"]):
            engine.run(BINARY, *command, cwd=self.folder, env=environment)
        self.assertTrue((self.folder / ".cudaplan-env/current/cuda/include/cuda_runtime.h").exists())
        self.assertTrue((self.folder / "kernel.o").exists())


class Compiling(BuildTest):
    def test_nvcc_builds_a_pytorch_extension_without_a_gpu(self):
        self.write(
            "cudaplan.yaml", "framework: torch==2.5.1\nnvcc: true\ntarget: {gpus: A100}\npackages: {pip: [ninja]}\n"
        )
        self.write(
            "kernel.cu",
            '#include <ATen/cuda/CUDAContext.h>\n__global__ void k() {}\nextern "C" void go() { k<<<1, 1>>>(); }\n',
        )
        self.build_image()
        build = (
            "from torch.utils.cpp_extension import load; load('k', ['kernel.cu'], is_python_module=False, verbose=True)"
        )
        self.assertIn("code=sm_80", self.in_image("python", "-c", build).stdout)


class NewGlibc(BuildTest):
    def test_a_build_that_needs_an_executable_stack(self):
        self.docker.add_base("trixie", "trixie")
        self.write("cudaplan.yaml", "framework: torch==1.12.1\n")
        self.install(image="trixie")
        self.activated("python", "train.py", image="trixie")
        self.assert_trained("1.12.1")
        self.in_clean_container("env -i my*/current/env/bin/python -c 'import torch'", image="trixie")
        self.write("cudaplan.yaml", "framework: torch==1.12.1\nimage: {base: trixie}\n")
        self.build_image()
        plain = self.in_image("env", "-u", "GLIBC_TUNABLES", "python", "-c", "import torch", check=False)
        self.assertIn("cannot enable executable stack", plain.stdout)
