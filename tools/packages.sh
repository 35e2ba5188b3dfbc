# System packages, for ./dev to source. A requirement is a Debian package, or "first choice|second choice|...".

fail() {
  echo "dev: $*" >&2
  exit 1
}

first_program() {
  local name
  for name; do command -v "$name" && return; done
  fail "${*: -1} is missing; install it with this system's package manager"
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }
is_offered() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]; }
has_package_lists() { compgen -G '/var/lib/apt/lists/*_Packages*' >/dev/null; }

# Prints the best choice of each requirement that is not met. Without package lists, that is its first choice.
unmet_packages() {
  local requirement choice
  for requirement; do
    for choice in ${requirement//|/ }; do
      if is_installed "$choice"; then continue 2; fi
      if ! has_package_lists || is_offered "$choice"; then echo "$choice" && continue 2; fi
    done
    echo "${requirement%%|*}"
  done
}

require_packages() {
  command -v apt-get >/dev/null && command -v dpkg-query >/dev/null || return 0
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  mapfile -t missing < <(unmet_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      # They may have come from elsewhere, so the build has the last word.
      echo "dev: these packages are not installed; as root, run: apt-get install ${missing[*]}" >&2
      return 0
    fi
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}" >&2
  "${apt[@]}" update >&2 || echo "dev: apt-get update failed; trying with the lists at hand" >&2
  mapfile -t missing < <(unmet_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2 || fail "could not install ${missing[*]}"
}

llvm_packages="llvm-19-dev|llvm-20-dev|llvm-18-dev|llvm-17-dev|llvm-16-dev|llvm-15-dev|llvm-14-dev"
library_packages=(libkissfft-dev nlohmann-json3-dev libprotozero-dev libfmt-dev libxxhash-dev libzstd-dev zlib1g-dev
  libncurses-dev libgtest-dev libgmock-dev opencl-c-headers)

# Programs are checked here, and libraries by CMake.
require_build_packages() {
  local program missing=()
  require_packages g++ cmake ninja-build ccache lld python3 python3-dev python3-venv "$llvm_packages" \
    "libopenblas0-pthread|liblapack3" "${library_packages[@]}"
  for program in "${CXX:-c++}" cmake ninja python3 flock; do
    command -v "$program" >/dev/null || missing+=("$program")
  done
  ((${#missing[@]} == 0)) || fail "these programs are missing: ${missing[*]}. The build also needs the development files \
of Python 3.10+, LLVM 14+ (with its static libraries), fmt, xxHash, KISS FFT, zlib, Zstandard, GoogleTest and \
GoogleMock. Factorizations need OpenBLAS or LAPACK when they run."
}
