# TensorFlow 2.1 on native Windows.
framework: tensorflow==2.1.0
python: 3.7
target:
  os: windows
