"""The size of our PyTorch image, against the same wheels on NVIDIA's CUDA and cuDNN base. tests/bench/run starts it."""

from integration.builds import BuildTest
from support import engine

# nvidia/cuda:12.4.1-cudnn-runtime adds these to its distribution, and cuDNN 9.1.0.70 and NCCL. Those two are counted
# as the wheels have them, and these as conda-forge packs NVIDIA's files.
BASE_LIBRARIES = ["cuda-version=12.4", "cuda-libraries=12.4.1", "cuda-nvtx"]
NVIDIAS = ("libcu", "libnpp", "libnv")
IN_WHEELS = ["/opt/cudaplan", "-type", "f", "(", "-name", "libcudnn*.so*", "-o", "-name", "libnccl.so*", ")"]


class Size(BuildTest):
    def test_pytorch(self):
        self.write("cudaplan.yaml", "framework: torch==2.5.1+cu124\n")
        self.build_image()
        self.assertIn("12.4", self.in_image("python", "-c", "import torch; print(torch.version.cuda)").stdout)
        ours, slim = (
            int(self.docker("inspect", "--format={{.Size}}", name).stdout) for name in ("under-test", engine.SLIM)
        )
        files = engine.conda_environment("base-libraries", *BASE_LIBRARIES).rglob("lib*.so*")
        real = {path.resolve() for path in files if path.name.startswith(NVIDIAS) and "stubs" not in path.parts}
        sizes = [path.stat().st_size for path in real]
        sizes += map(int, self.in_image("find", *IN_WHEELS, "-printf", "%s\n").stdout.split())
        usual = ours + sum(sizes)
        print(f"\nours {ours / 1e9:.2f} GB, on a base of {slim / 1e9:.2f} GB; the usual one {usual / 1e9:.2f} GB")
        print(f"{len(sizes)} libraries are spared, and ours is {1 - ours / usual:.0%} smaller")
        self.assertLess(ours, 0.75 * usual)
