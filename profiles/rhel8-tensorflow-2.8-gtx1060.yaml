# TensorFlow 2.8 on a RHEL 8 server with a GeForce GTX 1060, where CUDA 11.6 is installed and cuDNN is not.
framework: tensorflow==2.8
cuda: 11.6
cuda_source: existing  # Remove this line to have CUDA installed too.
target:
  os: rhel8
  gpus: [GTX 1060]
