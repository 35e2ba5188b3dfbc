# The C++ tests on other processors, under qemu-user, for ./dev to source.

# Death tests start the program again, which qemu leaves to the host. The others need an OpenCL driver.
not_emulated='*DeathTest.*:Gpu*:Device*:MockDevice.*:ExtendingOnADevice.*'

# Unpacks this distribution's arm64 libraries into the folder $1. LLVM's cannot be installed beside the host's.
fetch_arm_libraries() {
  [[ ! -d $1 ]] || return 0
  local link llvm
  for llvm in ${llvm_packages//|/ }; do if is_installed "$llvm"; then break; fi; done
  local packages=(libc6-dev "$llvm" "${library_packages[@]}")
  rm -rf "$1.part"
  mmdebstrap --quiet --variant=extract --architectures=arm64 --include="${packages[*]}" \
    "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$1.part"
  # Absolute links would lead to the host's files.
  while read -r link; do
    ln -sfnr "$1.part$(readlink "$link")" "$link"
  done < <(find "$1.part" -type l -lname '/*')
  mv "$1.part" "$1"
}

build_for_arm() {
  local folder=$1 sysroot=$1/sysroot
  require_packages g++-aarch64-linux-gnu mmdebstrap
  mkdir -p "$folder"
  fetch_arm_libraries "$sysroot"
  if [[ ! -f $folder/build.ninja ]]; then
    printf '#!/usr/bin/env bash\nexec qemu-aarch64 -L %q %q "$@"\n' "$sysroot" "$sysroot"/usr/lib/llvm-*/bin/llvm-config \
      >"$folder/llvm-config"
    chmod +x "$folder/llvm-config"
    cmake -S "$root" -B "$folder" -G Ninja -DPIRAGUA_TESTS=ON -DPIRAGUA_LIBRARY=OFF \
      -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
      -DCMAKE_SYSROOT="$sysroot" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY \
      -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DPIRAGUA_LLVM_CONFIG="$folder/llvm-config"
  fi
  run_ninja "$folder" piragua_tests
}

run_emulated() {
  local processor options=(--gtest_brief=1 --gtest_filter="-$not_emulated")
  (($# > 0)) || set -- x86-64 aarch64
  for processor; do
    [[ $processor =~ ^(x86-64|aarch64)$ ]] || fail "there is no processor '$processor'; there are x86-64 and aarch64"
  done
  [[ $(uname -m) == x86_64 ]] || fail "emulation is set up for an x86-64 host"
  require_build_packages
  require_packages qemu-user
  use_local_kernel_cache
  for processor; do
    if [[ $processor == x86-64 ]]; then
      build piragua_tests
      # qemu's own model has SSE2 and SSE3, and nothing later.
      qemu-x86_64 -cpu qemu64 "$root/build/piragua_tests" "${options[@]}"
    else
      locked aarch64 build_for_arm "$root/build/aarch64"
      qemu-aarch64 -cpu neoverse-n1 -L "$root/build/aarch64/sysroot" "$root/build/aarch64/piragua_tests" "${options[@]}"
    fi
  done
}
