framework: onnxruntime==1.19.2
cuda: none
packages: {requirements: requirements.txt}
