# Finds everything that the build needs, and names all that is missing in one message.
set(missing_libraries "")
set(missing_packages "")
macro(piragua_require found library package)
  if(NOT ${found})
    list(APPEND missing_libraries "${library}")
    list(APPEND missing_packages "${package}")
  endif()
endmacro()

find_package(Threads REQUIRED)

find_package(fmt 8 QUIET)
piragua_require(fmt_FOUND "fmt 8 or later" libfmt-dev)

find_path(PIRAGUA_XXHASH_INCLUDE_DIR xxhash.h)
piragua_require(PIRAGUA_XXHASH_INCLUDE_DIR xxHash libxxhash-dev)

# Only its C++ header is used. LAPACK is not needed to build: it is loaded when a factorization first runs.
find_path(PIRAGUA_KISSFFT_INCLUDE_DIR kissfft/kissfft.hh)
piragua_require(PIRAGUA_KISSFFT_INCLUDE_DIR "KISS FFT" libkissfft-dev)

find_path(PIRAGUA_JSON_INCLUDE_DIR nlohmann/json.hpp)
piragua_require(PIRAGUA_JSON_INCLUDE_DIR nlohmann/json nlohmann-json3-dev)

find_path(PIRAGUA_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
piragua_require(PIRAGUA_PROTOZERO_INCLUDE_DIR protozero libprotozero-dev)

include("${CMAKE_CURRENT_LIST_DIR}/Llvm.cmake")

if(PIRAGUA_TESTS)
  find_package(GTest CONFIG QUIET)
  piragua_require("TARGET;GTest::gmock" "GoogleTest with GoogleMock" "libgtest-dev libgmock-dev")
endif()

if(PIRAGUA_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  piragua_require(Python_FOUND "Python 3.10 or later with its headers" python3-dev)
endif()

if(missing_libraries)
  list(JOIN missing_libraries ", " libraries)
  list(JOIN missing_packages " " packages)
  message(FATAL_ERROR "Piragua needs these, and did not find them: ${libraries}.\n"
                      "On Debian or Ubuntu:\n  sudo apt-get install ${packages}")
endif()

add_library(piragua::xxhash INTERFACE IMPORTED)
target_include_directories(piragua::xxhash INTERFACE "${PIRAGUA_XXHASH_INCLUDE_DIR}")
target_compile_definitions(piragua::xxhash INTERFACE XXH_INLINE_ALL=)

add_library(piragua::file_formats INTERFACE IMPORTED)
target_include_directories(piragua::file_formats INTERFACE "${PIRAGUA_JSON_INCLUDE_DIR}"
                                                           "${PIRAGUA_PROTOZERO_INCLUDE_DIR}")

add_library(piragua::kissfft INTERFACE IMPORTED)
target_include_directories(piragua::kissfft INTERFACE "${PIRAGUA_KISSFFT_INCLUDE_DIR}")

if(PIRAGUA_PYTHON)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
  if(NOT nanobind_FOUND)
    message(FATAL_ERROR "Piragua's Python module needs nanobind:\n  ${Python_EXECUTABLE} -m pip install nanobind")
  endif()
endif()
