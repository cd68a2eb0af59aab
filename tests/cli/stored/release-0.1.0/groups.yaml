groups:
  servers: {hosts: ["gpu-*"], profiles: [cudaplan.yaml]}
