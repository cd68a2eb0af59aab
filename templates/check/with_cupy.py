import ctypes
from typing import Any

CPU = "cpu"


def build() -> "dict[str, Any]":
    import cupy

    cuda = cupy.cuda.driver.get_build_version()
    return {"version": cupy.__version__, "gpu": True, "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}", "kernels": []}


def load(names: "list[str]") -> Any:
    for name in names:
        ctypes.CDLL(name)


def gpus() -> "dict[str, str]":
    from cupy.cuda import runtime

    return {f"cuda:{i}": runtime.getDeviceProperties(i)["name"].decode() for i in range(runtime.getDeviceCount())}


def compute(device: str, numbers: "list[float]") -> "list[list[float]]":
    """It compiles the convolution's kernel as it runs, which needs CUDA's headers."""
    import cupy
    import numpy

    arrays = numpy if device == CPU else cupy
    if device != CPU:
        cupy.cuda.Device(int(device[5:])).use()
    x = arrays.array(numbers, dtype="float32")
    return [result.flatten().tolist() for result in (x.reshape(64, 64) @ x.reshape(64, 64), arrays.convolve(x, x[:9]))]
