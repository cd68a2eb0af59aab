# TensorFlow 2.10, the last release that uses a GPU on native Windows, with a GeForce RTX 3060 Ti.
framework: tensorflow==2.10
target:
  os: windows
  gpus: [RTX 3060 Ti]
