# The newest TensorFlow that the catalog knows, with CUDA from pip wheels.
# Add a target, or pass --gpu and --driver, to get the newest that fits your machine.
framework: tensorflow
env:
  TF_FORCE_GPU_ALLOW_GROWTH: "true"  # Take GPU memory as needed, so that others can share the card.
