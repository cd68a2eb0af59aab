# An Ubuntu 22.04 server with a GeForce RTX 3080.
# A project can say `extends: ubuntu22.04-rtx3080.yaml` and name its own framework.
framework: pytorch
target:
  os: ubuntu22.04
  gpus: [RTX 3080]
