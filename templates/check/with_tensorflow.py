import os
from typing import Any

CPU = "/device:CPU:0"
os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"  # Leaves the memory to those who share the GPU.


def build() -> "dict[str, Any]":
    import tensorflow as tf

    info: Any = getattr(tf.sysconfig, "get_build_info", dict)()
    cuda, cudnn = (str(info.get(name + "_version") or "") for name in ("cuda", "cudnn"))
    if cuda.startswith("64_"):  # On Windows they are parts of file names: 64_112 and 64_8.
        cuda, cudnn = cuda[3:-1] + "." + cuda[-1], cudnn[3:]
    facts = {"version": tf.__version__, "gpu": tf.test.is_built_with_cuda(), "cuda": cuda or None}
    return dict(facts, cudnn=cudnn or None, kernels=info.get("cuda_compute_capabilities") or [])


def load(names: "list[str]") -> Any:
    """Through TensorFlow, whose search path is not that of Python."""
    import tensorflow as tf

    for name in names:
        tf.load_op_library(name)


def gpus() -> "dict[str, str]":
    from tensorflow.python.client import device_lib

    found = [device for device in device_lib.list_local_devices() if device.device_type == "GPU"]
    return {gpu.name: gpu.physical_device_desc.split("name: ")[-1].split(",")[0] for gpu in found}


def compute(device: str, numbers: "list[float]") -> "list[list[float]]":
    """A session raises where eager code would fall back to the CPU."""
    import tensorflow as tf

    v1 = getattr(tf.compat, "v1", tf)
    with tf.Graph().as_default(), tf.device(device):
        x = v1.placeholder(tf.float32, [len(numbers)])
        image, weights = tf.reshape(x, [1, 32, 32, 4]), tf.reshape(x[:288], [3, 3, 4, 8])
        matrix = tf.reshape(x, [64, 64])
        results = [tf.matmul(matrix, matrix), v1.nn.conv2d(image, weights, [1, 1, 1, 1], "VALID")]
        with v1.Session(config=v1.ConfigProto(allow_soft_placement=False)) as session:
            return [result.flatten().tolist() for result in session.run(results, {x: numbers})]
