name: a
channels: [conda-forge]
dependencies:
  - python=3.9
  - pytorch::pytorch=1.12.1=py3.9_cuda11.3_0
  - cudatoolkit=11.3
  - cudnn>=8
  - cuda-nvcc
  - pip: [pandas==2.0, -r requirements.txt]
variables: {A: b}
