cmake_minimum_required(VERSION 3.22)
file(STRINGS python/piragua/version.py version REGEX "^piragua = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python/piragua/version.py)
project(Piragua VERSION ${version} LANGUAGES CXX)

option(PIRAGUA_LIBRARY "Build and install the C++ library" ON)
option(PIRAGUA_PYTHON "Build the Python module" OFF)
option(PIRAGUA_PYTHON_IN_PLACE "Copy the Python module into python/piragua, for development" OFF)
option(PIRAGUA_TESTS "Build the C++ tests" OFF)
set(PIRAGUA_CORE_FROM "" CACHE PATH "Another build of these sources, whose core is linked instead of compiled again")
set(PIRAGUA_BUNDLED_LAPACK "" CACHE FILEPATH "A libscipy_openblas.so to install beside the Python module")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE python_sources CONFIGURE_DEPENDS src/python/*.cpp)
file(GLOB_RECURSE cpu_sources CONFIGURE_DEPENDS src/backends/cpu/*.cpp)
file(GLOB_RECURSE public_sources CONFIGURE_DEPENDS src/api/public/*.cpp)
list(REMOVE_ITEM core_sources ${python_sources} ${public_sources})

if(PIRAGUA_CORE_FROM)
  include("${PIRAGUA_CORE_FROM}/PiraguaCore.cmake")
  # CMake counts the precompiled header among the objects.
  get_target_property(core_objects piragua IMPORTED_OBJECTS_RELEASE)
  list(FILTER core_objects INCLUDE REGEX "\\.o$")
  set_target_properties(piragua PROPERTIES IMPORTED_OBJECTS_RELEASE "${core_objects}")
else()
  # Ops register from static initialisers, which an archive would drop: an object library is always linked whole.
  add_library(piragua OBJECT ${core_sources})
  target_include_directories(piragua PUBLIC src include)
  target_compile_features(piragua PUBLIC cxx_std_20)
  target_link_libraries(piragua PUBLIC fmt::fmt Threads::Threads
                        PRIVATE piragua::llvm piragua::xxhash piragua::kissfft piragua::file_formats ${CMAKE_DL_LIBS})
  set_source_files_properties(${cpu_sources} PROPERTIES COMPILE_OPTIONS "-isystem;${PIRAGUA_LLVM_INCLUDE_DIR}")
  piragua_configure_target(piragua)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    target_sources(piragua PRIVATE cmake/fmt_for_clang.cpp)
    set_source_files_properties(cmake/fmt_for_clang.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O0)
  endif()
  export(TARGETS piragua FILE PiraguaCore.cmake)
endif()

if(PIRAGUA_LIBRARY)
  include(cmake/Package.cmake)
endif()

include(cmake/Plugins.cmake)

if(PIRAGUA_PYTHON)
  nanobind_add_module(_core NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${python_sources})
  target_link_libraries(_core PRIVATE piragua)
  piragua_configure_target(_core <nanobind/nanobind.h>)
  install(TARGETS _core LIBRARY DESTINATION piragua COMPONENT python)
  if(PIRAGUA_BUNDLED_LAPACK)
    install(FILES "${PIRAGUA_BUNDLED_LAPACK}" DESTINATION piragua COMPONENT python)
  endif()

  if(PIRAGUA_PYTHON_IN_PLACE)
    get_target_property(module_suffix _core SUFFIX)
    set(module "${PROJECT_SOURCE_DIR}/python/piragua/_core${module_suffix}")
    # Renamed into place, since writing into a module crashes the processes that have it loaded.
    add_custom_command(
      OUTPUT "${module}"
      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:_core> "${module}.new.so"
      COMMAND ${CMAKE_COMMAND} -E rename "${module}.new.so" "${module}"
      DEPENDS _core
      COMMENT "Copying the module into python/piragua"
      VERBATIM)
    add_custom_target(python_module ALL DEPENDS "${module}")
    add_dependencies(python_module piragua_plugins)
  endif()
endif()

if(PIRAGUA_TESTS)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp examples/extending/*.cpp)
  add_executable(piragua_tests ${test_sources})
  target_include_directories(piragua_tests PRIVATE tests/cpp)
  target_link_libraries(piragua_tests PRIVATE piragua GTest::gmock GTest::gtest_main)
  # The tests spend their time in the library, and GoogleTest's macros are slow to optimise.
  target_compile_options(piragua_tests PRIVATE -O0)
  piragua_configure_target(piragua_tests <gmock/gmock.h> <gtest/gtest.h>)
  add_dependencies(piragua_tests piragua_plugins)
  enable_testing()
  add_test(NAME piragua_tests COMMAND piragua_tests)
endif()

include(cmake/Sanitizers.cmake)
