# TensorFlow 2.6 on native Windows with a GeForce RTX 2060.
framework: tensorflow==2.6
target:
  os: windows
  gpus: [RTX 2060]
