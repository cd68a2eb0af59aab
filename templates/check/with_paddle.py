import ctypes
from typing import Any

CPU = "cpu"


def build() -> "dict[str, Any]":
    import paddle

    gpu = paddle.is_compiled_with_cuda()
    cuda = getattr(paddle.version, "cuda_version", None) if gpu else None
    return {"version": paddle.__version__, "gpu": gpu, "cuda": cuda, "kernels": []}


def load(names: "list[str]") -> Any:
    for name in names:
        ctypes.CDLL(name)


def gpus() -> "dict[str, str]":
    from paddle.device import cuda

    return {f"gpu:{i}": cuda.get_device_name(i) for i in range(cuda.device_count())}


def compute(device: str, numbers: "list[float]") -> "list[list[float]]":
    import paddle

    paddle.set_device(device)
    x = paddle.to_tensor(numbers)
    matrix, image, weights = x.reshape([64, 64]), x.reshape([1, 4, 32, 32]), x[:288].reshape([8, 4, 3, 3])
    results = [paddle.matmul(matrix, matrix), paddle.nn.functional.conv2d(image, weights)]
    return [result.numpy().flatten().tolist() for result in results]
