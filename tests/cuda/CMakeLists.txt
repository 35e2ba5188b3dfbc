# In build/cuda-mock, the mock stands under the names of NVIDIA's libraries, beside the real NVRTC. The emulator takes
# NVRTC's name in the folder emulator/, and real/ has links to the libraries that the mock stands for.
set(folder "${PROJECT_BINARY_DIR}/cuda-mock")
file(MAKE_DIRECTORY "${folder}/real")

set(mock_sources mock_driver.cpp mock_threads.cpp)
foreach(name cublas cudnn nccl)
  if(name IN_LIST libraries)
    list(APPEND mock_sources mock_${name}.cpp)
  endif()
endforeach()
add_library(piragua_cuda_mock SHARED ${mock_sources})
add_library(piragua_cuda_emulator MODULE mock_nvrtc.cpp)
add_executable(piragua_cuda_tests plugin_test.cpp)
foreach(target piragua_cuda_mock piragua_cuda_emulator piragua_cuda_tests)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${target} PRIVATE piragua_cuda_headers ${CMAKE_DL_LIBS})
  target_compile_options(${target} PRIVATE -O0 -Wall -Wextra -Wno-missing-field-initializers)
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY "${folder}" RUNTIME_OUTPUT_DIRECTORY "${folder}")
  add_dependencies(piragua_cuda_checks ${target})
endforeach()

foreach(name libcuda.so.1 libcublasLt.so.${cuda_major} libcudnn.so.9 libnccl.so.2)
  file(CREATE_LINK libpiragua_cuda_mock.so "${folder}/${name}" SYMBOLIC)
endforeach()

function(piragua_link_real_library to pattern)
  foreach(include "${headers}" "${cudnn_headers}")
    foreach(place lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE})
      file(GLOB files "${include}/../${place}/${pattern}")
      foreach(file IN LISTS files)
        cmake_path(GET file FILENAME name)
        file(CREATE_LINK "${file}" "${to}/${name}" SYMBOLIC)
      endforeach()
    endforeach()
  endforeach()
endfunction()
piragua_link_real_library("${folder}" libnvrtc*.so.*)
foreach(pattern stubs/libcuda.so libcublasLt.so.${cuda_major} libcudnn*.so.9 libnccl.so.2)
  piragua_link_real_library("${folder}/real" ${pattern})
endforeach()
if(EXISTS "${folder}/real/libcudnn_graph.so.9")
  target_compile_definitions(piragua_cuda_mock PRIVATE PIRAGUA_REAL_CUDNN="${folder}/real/libcudnn_graph.so.9")
endif()

set_target_properties(piragua_cuda_emulator PROPERTIES
  OUTPUT_NAME nvrtc SUFFIX .so.${cuda_major} LIBRARY_OUTPUT_DIRECTORY "${folder}/emulator")
target_compile_definitions(piragua_cuda_emulator PRIVATE
  PIRAGUA_HOST_COMPILER="${CMAKE_CXX_COMPILER}" PIRAGUA_EMULATION="${CMAKE_CURRENT_SOURCE_DIR}/emulation.h")

target_link_libraries(piragua_cuda_tests PRIVATE piragua_cuda_mock GTest::gtest_main)
target_compile_definitions(piragua_cuda_tests PRIVATE
  PIRAGUA_MOCK_FOLDER="${folder}" PIRAGUA_CUDA_PLUGIN="${PROJECT_BINARY_DIR}/libpiragua_device_cuda.so")
add_dependencies(piragua_cuda_tests piragua_device_cuda)
