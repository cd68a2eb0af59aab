# PyTorch 2.5.1 on native Windows with a GeForce RTX 3060 Ti.
framework: pytorch==2.5.1
target:
  os: windows
  gpus: [RTX 3060 Ti]
packages:
  pip: [torchvision, torchaudio]
