import ctypes
import os
from typing import Any

CPU = "cpu:0"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # Leaves the memory to those who share the GPU.


def build() -> "dict[str, Any]":
    """Its GPU code is in a plugin, which writes CUDA 12.9 as 12090."""
    import importlib.util

    import jax

    plugins = [name for name in map("jax_cuda{}_plugin".format, range(19, 10, -1)) if importlib.util.find_spec(name)]
    facts: dict[str, Any] = {"version": jax.__version__, "gpu": bool(plugins), "cuda": None, "kernels": []}
    if plugins:
        cuda = importlib.import_module(plugins[0] + "._versions").cuda_runtime_build_version()
        facts["cuda"] = f"{cuda // 1000}.{cuda % 1000 // 10}"
    return facts


def load(names: "list[str]") -> Any:
    for name in names:
        ctypes.CDLL(name)


def gpus() -> "dict[str, str]":
    import jax

    return {f"cuda:{i}": gpu.device_kind for i, gpu in enumerate(jax.devices("cuda"))}


def compute(device: str, numbers: "list[float]") -> "list[list[float]]":
    import jax

    kind, index = device.split(":")
    with jax.default_device(jax.devices(kind)[int(index)]):
        x = jax.numpy.array(numbers)
        image, weights = x.reshape(1, 4, 32, 32), x[:288].reshape(8, 4, 3, 3)
        results = [x.reshape(64, 64) @ x.reshape(64, 64), jax.lax.conv(image, weights, (1, 1), "VALID")]
        return [result.flatten().tolist() for result in results]
