# Only the headers are needed: the plug-in loads libOpenCL when it is first used.
find_path(PIRAGUA_OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT PIRAGUA_OPENCL_INCLUDE_DIR)
  message(STATUS "No OpenCL plug-in: CL/cl.h was not found (Debian: opencl-c-headers)")
  return()
endif()

piragua_add_plugin(opencl builtins.cpp devices.cpp driver.cpp kernels.cpp memory.cpp plugin.cpp streams.cpp)
target_include_directories(piragua_device_opencl SYSTEM PRIVATE "${PIRAGUA_OPENCL_INCLUDE_DIR}")
