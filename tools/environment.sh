#!/usr/bin/env bash
# environment.sh NAME: prints the Python of that framework's own environment, and makes it if need be.
# They stay out of .venv/, so that Piragua can never lean on one by accident.
set -euo pipefail

name=${1:-}
case $name in
  paddle) packages=(paddlepaddle==3.3.1 setuptools scikit-learn) ;;
  torch) packages=(torch numpy setuptools) ;;
  jax) packages=(jax) ;;
  onnx) packages=(onnxruntime paddle2onnx==2.1.0 paddlepaddle==3.3.1 onnx-graphsurgeon packaging setuptools sympy) ;;
  paddleocr) packages=(paddleocr==3.7.0) ;;
  paddleocr-paddle) packages=(paddleocr==3.7.0 paddlepaddle==3.3.1 setuptools) ;;
  *) echo "Usage: environment.sh paddle|torch|jax|onnx|paddleocr|paddleocr-paddle" >&2 && exit 2 ;;
esac
home=${XDG_CACHE_HOME:-$HOME/.cache}/piragua-dev
prefix=$home/$name
python=$prefix/bin/python

create() {
  echo "Installing $name in $prefix"
  if [[ $name == torch ]] && command -v micromamba >/dev/null; then
    # PyPI's PyTorch brings several gigabytes of CUDA with it.
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      python=3.11 pytorch-cpu numpy setuptools
  else
    "$python" -m pip --version >/dev/null 2>&1 || python3 -m venv --clear "$prefix"
    "$python" -m pip install --quiet --disable-pip-version-check "${packages[@]}"
  fi
  echo "${packages[*]}" >"$prefix/recipe"
}

mkdir -p "$home"
exec 9>"$home/$name.lock"
flock 9
if [[ ! -x $python || $(cat "$prefix/recipe" 2>/dev/null) != "${packages[*]}" ]]; then create >&2; fi
echo "$python"
