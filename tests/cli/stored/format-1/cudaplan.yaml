# With its lock, a sample of format 1 that every later release must open. Never regenerate the lock.
name: flowers
framework: tensorflow==2.8
python: 3.9
cuda: 11.6
cuda_source: existing
target:
  - {os: rhel8, arch: x86_64, gpus: [GTX 1060], driver: 535.104.05}
  - {os: windows, gpus: [RTX 3060 Ti]}
packages:
  pip: [pandas, "scikit-learn>=1.3"]
  conda: [ffmpeg]
  system: [git]
env: {TF_FORCE_GPU_ALLOW_GROWTH: "true"}
image: {workdir: /workspace, command: [python, train.py], ports: [8888], steps: [echo ready]}
