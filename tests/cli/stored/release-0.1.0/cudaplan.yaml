extends: lab.yaml
name: flowers
framework: {name: onnxruntime, version: 1.19.2}
python: 3.11
cuda: 12.4
cudnn: 9
cuda_source: conda
nvcc: false
packages:
  pip: ["tqdm>=4.66"]
  requirements: requirements.txt
  conda: [zlib]
  system: [git]
env: {OMP_NUM_THREADS: "4"}
image: {workdir: /srv/flowers, command: [python, serve.py], ports: [8888, 53/udp], steps: [echo ready]}
