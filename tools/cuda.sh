# The CUDA toolkit, for ./dev to source. plugins/cuda/CMakeLists.txt looks in the same places.

cuda_wheels=(nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85
  nvidia-cublas==13.1.0.3 nvidia-cudnn-cu13==9.19.0.56 nvidia-nccl-cu13==2.28.9)

has_cuda_toolkit() {
  local folder
  for folder; do
    if [[ -f $folder/include/nvrtc.h ]] && grep -qsE '^#define CUDA_VERSION (1[2-9]|[2-9][0-9])[0-9]{3}$' \
      "$folder/include/cuda.h"; then return 0; fi
  done
  return 1
}

# fetch_cuda_toolkit FOLDER keeps what the build and the tests need of NVIDIA's wheels: the headers, NVRTC, and the part
# of cuDNN that checks descriptors.
fetch_cuda_toolkit() {
  local work=$1.part
  if has_cuda_toolkit "$1"; then return 0; fi
  echo "Fetching the CUDA headers and NVRTC into $1; NVIDIA's wheels are about 1 GB" >&2
  rm -rf "$work" && mkdir -p "$work/toolkit/include" "$work/toolkit/lib"
  "$python" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --only-binary :all: \
    --target "$work" "${cuda_wheels[@]}" || fail "could not fetch the CUDA toolkit; install one, and set CUDA_HOME"
  cp -r "$work"/nvidia/*/include/. "$work/toolkit/include"
  mv "$work"/nvidia/cu13/lib/libnvrtc{,-builtins}.so.* "$work"/nvidia/cudnn/lib/libcudnn{,_graph,_engines_runtime_compiled}.so.9 \
    "$work/toolkit/lib"
  rm -rf "$1" && mv "$work/toolkit" "$1" && rm -rf "$work"
}

require_cuda_toolkit() {
  has_cuda_toolkit "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /usr && return 0
  prepare
  locked set-up fetch_cuda_toolkit "$root/build/cuda-toolkit"
}
