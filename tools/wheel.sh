# Wheels and the device kit, for ./dev to source.

# OpenBLAS is pinned because the wheel ships it: licenses/openblas.txt is that release's licence.
wheel_tools=("auditwheel>=6" "patchelf>=0.17" scipy-openblas32==0.3.34.481.8)

# Prints the folder in which the wheel for a Python is made.
wheel_folder() {
  local tag
  tag=$("$1" -c 'import sys; assert sys.version_info >= (3, 10); print(sys.implementation.cache_tag)' 2>/dev/null) ||
    fail "cannot run '$1' as Python 3.10 or later"
  echo "$root/build/wheel/$tag"
}

# build_wheel PYTHON FOLDER leaves a checked wheel in FOLDER/wheels. The core does not depend on Python's version, so
# its objects come from build/, and only the bindings and the plug-ins are compiled.
build_wheel() {
  local work=$2 pip=("$2/tools/bin/python" -m pip --disable-pip-version-check) lapack nanobind
  grep -qx 'CMAKE_BUILD_TYPE:STRING=Release' "$root/build/CMakeCache.txt" ||
    fail "a wheel links the objects in build/, which is not a release build; remove that folder"
  rm -rf "$work"
  "$1" -m venv "$work/tools"
  "${pip[@]}" install --quiet --no-compile "${wheel_tools[@]}"
  lapack=("$work"/tools/lib/*/site-packages/scipy_openblas32/lib/libscipy_openblas.so)
  # pip's own copy has a new path each time, which would defeat ccache.
  nanobind=$("$python" -m nanobind --cmake_dir)
  echo "Building the wheel for ${work##*/}" >&2
  "${pip[@]}" wheel --quiet --no-deps --wheel-dir "$work/plain" "$root" \
    --config-settings build-dir="$work/build" \
    --config-settings cmake.define.nanobind_DIR="$nanobind" \
    --config-settings cmake.define.PIRAGUA_CORE_FROM="$root/build" \
    --config-settings cmake.define.PIRAGUA_BUNDLED_LAPACK="${lapack[0]}"
  PATH=$work/tools/bin:$PATH "$work/tools/bin/python" -m auditwheel repair --wheel-dir "$work/wheels" "$work"/plain/*.whl
  "$1" "$root/tools/check_wheel.py" "$work"/wheels/*.whl
  rm -rf "$work/plain" "$work/build"
}

compile_wheel() {
  compile piragua
  build_wheel "$@"
}

# The lock is held to the end, so that no other build changes the objects while they are linked.
make_wheel() {
  prepare
  require_cuda_toolkit
  locked build compile_wheel "$@"
}

make_wheels() {
  local interpreter work
  (($# > 0)) || set -- python3
  # A misspelt name should not wait for the wheels before it.
  for interpreter; do wheel_folder "$interpreter" >/dev/null; done
  for interpreter; do
    work=$(wheel_folder "$interpreter")
    make_wheel "$interpreter" "$work"
    mkdir -p "$root/dist"
    cp "$work"/wheels/*.whl "$root/dist"
    echo "Wrote dist/$(basename "$work"/wheels/*.whl)"
  done
}

make_device_kit() {
  local argument interpreter=python3 is_lean=false work
  for argument; do
    if [[ $argument == --lean ]]; then is_lean=true; else interpreter=$argument; fi
  done
  work=$(wheel_folder "$interpreter")
  make_wheel "$interpreter" "$work"
  $is_lean || "$work/tools/bin/python" -m pip download --quiet --disable-pip-version-check --only-binary :all: \
    --dest "$work/wheels" numpy scipy
  "$python" "$root/tools/device_kit.py" "$root/dist/check-device.pyz" "$work"/wheels/*.whl
  echo "Copy dist/check-device.pyz to the machine with the GPU, and run it there: python3 check-device.pyz"
}
