# Device plug-ins: each folder of plugins/ makes one where it finds its toolkit. They go beside the library or the
# Python module, which is where those look for them.
include(GNUInstallDirs)

add_custom_target(piragua_plugins ALL)
if(PIRAGUA_LIBRARY)
  add_dependencies(piragua_shared piragua_plugins)
endif()

# Sets the flags of a target that shares nothing with the core but the interface.
function(piragua_configure_standalone target)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
  piragua_configure_target(${target})
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  add_dependencies(piragua_plugins ${target})
endfunction()

function(piragua_ship target file_name)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  if(PIRAGUA_LIBRARY)
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT cpp RUNTIME COMPONENT cpp)
  endif()
  if(PIRAGUA_PYTHON)
    install(TARGETS ${target} DESTINATION piragua COMPONENT python)
  endif()
  if(PIRAGUA_PYTHON_IN_PLACE)
    set(copy "${PROJECT_SOURCE_DIR}/python/piragua/${file_name}")
    # Renamed into place, since writing into a library crashes the processes that have it loaded.
    add_custom_command(
      OUTPUT "${copy}"
      COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${target}> "${copy}.new"
      COMMAND ${CMAKE_COMMAND} -E rename "${copy}.new" "${copy}"
      DEPENDS ${target}
      COMMENT "Copying ${file_name} into python/piragua"
      VERBATIM)
    add_custom_target(${target}_in_place DEPENDS "${copy}")
    add_dependencies(piragua_plugins ${target}_in_place)
  endif()
endfunction()

# piragua_add_plugin(NAME SOURCE...) makes the target piragua_device_NAME.
function(piragua_add_plugin name)
  add_library(piragua_device_${name} MODULE ${ARGN})
  piragua_configure_standalone(piragua_device_${name})
  piragua_ship(piragua_device_${name} libpiragua_device_${name}.so)
endfunction()

file(GLOB plugin_lists CONFIGURE_DEPENDS plugins/*/CMakeLists.txt)
foreach(plugin_list IN LISTS plugin_lists)
  cmake_path(GET plugin_list PARENT_PATH plugin_folder)
  add_subdirectory("${plugin_folder}")
endforeach()

if(PIRAGUA_PYTHON)
  install(FILES include/piragua/device_plugin.h DESTINATION piragua/include/piragua COMPONENT python)
endif()

if(PIRAGUA_TESTS)
  # In a folder of its own, so that only PIRAGUA_PLUGIN_PATH finds it.
  file(GLOB mock_sources CONFIGURE_DEPENDS tests/plugins/*.cpp)
  add_library(piragua_device_mock MODULE ${mock_sources})
  piragua_configure_standalone(piragua_device_mock)
  target_compile_options(piragua_device_mock PRIVATE -O0)
  target_compile_definitions(piragua_device_mock PRIVATE
    REAL_PLUGIN="${PROJECT_BINARY_DIR}/libpiragua_device_opencl.so")
  set_target_properties(piragua_device_mock PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/mock")
endif()
