add_executable(piragua-check-plugin kernel_checks.cpp library_checks.cpp main.cpp memory_checks.cpp session.cpp
                                    "${PROJECT_SOURCE_DIR}/src/runtime/device_library.cpp")
piragua_configure_standalone(piragua-check-plugin)
target_include_directories(piragua-check-plugin PRIVATE "${PROJECT_SOURCE_DIR}/src")
# Its time goes to the plug-in.
target_compile_options(piragua-check-plugin PRIVATE -O0)
piragua_ship(piragua-check-plugin piragua-check-plugin)
