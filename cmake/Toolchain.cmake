# How Piragua's own code is compiled and linked.
include(CheckLinkerFlag)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
# The hot code is generated at run time, so -O3 would only lengthen the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_program(PIRAGUA_CCACHE ccache)
if(PIRAGUA_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache passes over precompiled headers without these.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros "${PIRAGUA_CCACHE}")
endif()

check_linker_flag(CXX -fuse-ld=lld PIRAGUA_HAS_LLD)

# piragua_configure_target(TARGET [HEADER...]) sets the project's flags, and precompiles the given headers together
# with the common standard ones.
function(piragua_configure_target target)
  # No -march: only generated kernels use the host's instructions. No contraction: the interpreter must round as they do.
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -ffunction-sections -fdata-sections -Wall -Wextra -Wno-missing-field-initializers)
  target_link_options(${target} PRIVATE LINKER:--gc-sections LINKER:--as-needed)
  # LLVM's symbols stay hidden, so another copy of it can live in the process. A sanitizer's malloc must not.
  if(NOT PIRAGUA_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  endif()
  # The kernel cache tells builds apart by this id.
  target_link_options(${target} PRIVATE LINKER:--build-id)
  if(PIRAGUA_HAS_LLD)
    target_link_options(${target} PRIVATE -fuse-ld=lld)
  endif()

  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} PRIVATE ${ARGN}
      <algorithm> <array> <atomic> <cmath> <cstdint> <functional> <list> <map> <memory> <mutex> <numeric> <optional>
      <span> <stdexcept> <string> <string_view> <unordered_map> <unordered_set> <utility> <variant> <vector>
      <fmt/core.h>)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      target_compile_options(${target} PRIVATE -fpch-preprocess)
    else()
      target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
    endif()
  endif()
endfunction()
