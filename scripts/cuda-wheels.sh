#!/usr/bin/env bash
# Installs NVRTC, the CUDA headers and the device runtime from NVIDIA's wheels, and prints their folder.
#
#   export CUDA_HOME=$(scripts/cuda-wheels.sh [DIR])
set -euo pipefail
target=$(realpath -m "${1:-.cuda}")
if [ ! -e "$target/complete" ]; then
  python3 -m pip install --quiet --no-deps --upgrade --target "$target" \
    nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 \
    nvidia-cuda-crt==13.0.88 nvidia-nvjitlink==13.0.88 >&2
  touch "$target/complete"
fi
echo "$target/nvidia/cu13"
