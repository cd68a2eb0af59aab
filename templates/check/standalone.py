import ctypes
import sys
from typing import Any

from device import try_gpu
from with_pytorch import build, gpus, load


def require(holds: Any, fault: str) -> None:
    if not holds:
        sys.exit(f"cudaplan-check: {fault}. For the cause and its fix, run: cudaplan validate")


def has_code(name: str, gpu: int) -> bool:
    kind, code = name.split("_")[0], int(name.split("_")[-1].rstrip("af").replace(".", ""))
    return code <= gpu and (kind == "compute" or code // 10 == gpu // 10)


def main(python: str, version: str, cuda: str, cudnn: int, libraries: "list[str]", targets: "list[int]") -> None:
    require(sys.version.startswith(python + "."), f"this is not Python {python}")
    if "--no-import" in sys.argv:  # For a build that links the library of the driver.
        print("loaded", len([ctypes.CDLL(name) for name in libraries]), "libraries; nothing else was checked")
        return
    facts = build()
    require(facts["version"].split("+")[0].split(".post")[0] == version, f"the framework is not release {version}")
    if not cuda:
        return
    require(facts["gpu"] and (facts["cuda"] or cuda).startswith(cuda), f"this is not the build for CUDA {cuda}")
    load(libraries)
    if libraries and "cudnn" in libraries[-1]:
        found = ctypes.CDLL(libraries[-1]).cudnnGetVersion()
        require(found >= cudnn, f"cuDNN {found} is loaded, and not {cudnn} or later")
    for gpu in targets if facts["kernels"] else []:
        require(any(has_code(name, gpu) for name in facts["kernels"]), f"the build has no kernels for sm_{gpu}")
    if "--no-device" in sys.argv:
        print("The build and its libraries are right. The GPU was not checked.")
        return
    require(gpus(), "the framework sees no GPU")
    for device, name in gpus().items():
        try_gpu(device)
        print(f"{name} ({device}) computes the right results")
