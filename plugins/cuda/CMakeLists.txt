# Only headers are needed: the plug-in loads NVIDIA's libraries when it is first used. -DCUDAToolkit_ROOT=FOLDER chooses
# a toolkit, and -DCUDNN_ROOT=FOLDER a cuDNN. The last place is where tools/cuda.sh puts what it fetches.
add_custom_target(piragua_cuda_checks)

file(GLOB fetched CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/build/cuda-toolkit")
set(headers "")
foreach(root ${CUDAToolkit_ROOT} $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /usr ${fetched})
  if(EXISTS "${root}/include/nvrtc.h" AND EXISTS "${root}/include/cuda.h")
    file(STRINGS "${root}/include/cuda.h" cuda_major REGEX "^#define CUDA_VERSION ")
    string(REGEX REPLACE ".* ([0-9]+)[0-9][0-9][0-9]$" "\\1" cuda_major "${cuda_major}")
    if(cuda_major GREATER_EQUAL 12)
      set(headers "${root}/include")
      break()
    endif()
  endif()
endforeach()
if(NOT headers)
  message(STATUS "No CUDA plug-in: cuda.h and nvrtc.h of CUDA 12 or later were not found")
  return()
endif()

add_library(piragua_cuda_headers INTERFACE)
target_include_directories(piragua_cuda_headers SYSTEM INTERFACE "${headers}" "${headers}/cccl")

# NAME.cpp is built, with PIRAGUA_HAS_NAME defined, where its library's header is found.
set(libraries "")
macro(piragua_use_cuda_library name header)
  string(TOUPPER ${name} capitals)
  find_path(${name}_headers ${header} HINTS ${${capitals}_ROOT} "${headers}" PATH_SUFFIXES include NO_CACHE)
  if(${name}_headers)
    list(APPEND libraries ${name})
    target_compile_definitions(piragua_cuda_headers INTERFACE PIRAGUA_HAS_${capitals})
    target_include_directories(piragua_cuda_headers SYSTEM INTERFACE "${${name}_headers}")
  endif()
endmacro()
piragua_use_cuda_library(cublas cublasLt.h)
piragua_use_cuda_library(cudnn cudnn_graph.h)  # it came with cuDNN 9
piragua_use_cuda_library(nccl nccl.h)
message(STATUS "CUDA plug-in for CUDA ${cuda_major} from ${headers}, with these libraries: ${libraries}")

list(TRANSFORM libraries APPEND .cpp OUTPUT_VARIABLE library_sources)
piragua_add_plugin(cuda compiler.cpp driver.cpp library.cpp plugin.cpp ${library_sources})
target_link_libraries(piragua_device_cuda PRIVATE piragua_cuda_headers)

if(PIRAGUA_TESTS)
  add_subdirectory("${PROJECT_SOURCE_DIR}/tests/cuda" tests)
endif()
