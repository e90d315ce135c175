#!/usr/bin/env bash
# Installs NVRTC, the CUDA headers, CCCL and, for CUDA 13, the device runtime and nvcc from NVIDIA's wheels, and prints
# their folder. VERSION is a release from 12.1 on, and 13.0 by default. DIR is .cuda/VERSION by default.
#
#   export CUDA_HOME=$(scripts/cuda-wheels.sh [VERSION [DIR]])
set -euo pipefail
version=${1:-13.0}
case $version in
  # CUDA 12 keeps the crt/ headers with nvcc. Its wheels have no device runtime, so the linker would be of no use.
  12.[1-9]) packages=(nvidia-cuda-{nvrtc,runtime,cccl,nvcc}-cu12) root=nvidia ;;
  13.[0-9]) packages=(nvidia-cuda-{nvrtc,runtime,cccl,crt,nvcc} nvidia-{nvjitlink,nvvm}) root=nvidia/cu13 ;;
  *)
    echo "usage: $0 [VERSION [DIR]], where VERSION is a CUDA release such as 12.8 or 13.0" >&2
    exit 2
    ;;
esac
target=$(realpath -m "${2:-.cuda/$version}")
wanted="$version ${packages[*]}"
if ! grep -qsxF "$wanted" "$target/complete"; then
  rm -f "$target"/complete*
  python3 -m pip install --quiet --no-deps --upgrade --target "$target" "${packages[@]/%/~=$version.0}" >&2
  echo "$wanted" >"$target/complete"
fi
echo "$target/$root"
