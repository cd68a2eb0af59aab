# The newest PyTorch that the catalog knows, in its default build.
# Add a target, or pass --gpu and --driver, to get the newest that fits your machine.
framework: pytorch
packages:
  pip: [torchvision]
