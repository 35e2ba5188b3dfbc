# Instruments the core and whatever links it. The plug-ins share nothing with it, and stay as they are.
set(PIRAGUA_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined or thread; needs Clang")
if(NOT PIRAGUA_SANITIZE)
  return()
endif()

# Optimising instrumented code would take far longer than the tests do.
target_compile_options(piragua PUBLIC -fsanitize=${PIRAGUA_SANITIZE} -fno-sanitize-recover=all -gline-tables-only -O0)
target_link_options(piragua PUBLIC -fsanitize=${PIRAGUA_SANITIZE})
# Generated kernels lack the type signature that this check reads before each indirect call.
target_compile_options(piragua PUBLIC -fno-sanitize=function)
target_compile_definitions(piragua PUBLIC _GLIBCXX_ASSERTIONS)

if(PIRAGUA_SANITIZE MATCHES address)
  target_compile_options(piragua PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(piragua_fuzzer EXCLUDE_FROM_ALL tests/fuzz/fuzzer.cpp tests/cpp/formats/any_bytes.cpp)
  target_include_directories(piragua_fuzzer PRIVATE tests/cpp)
  target_link_libraries(piragua_fuzzer PRIVATE piragua)
  target_link_options(piragua_fuzzer PRIVATE -fsanitize=fuzzer)
  piragua_configure_target(piragua_fuzzer)
endif()
