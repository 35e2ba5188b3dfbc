# The C++ library: the objects of `piragua` behind the headers in include/, and the package that finds them.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(piragua_shared SHARED ${public_sources})
add_library(Piragua::piragua ALIAS piragua_shared)
target_link_libraries(piragua_shared PRIVATE piragua)
target_include_directories(piragua_shared PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                                 "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_features(piragua_shared INTERFACE cxx_std_17)
piragua_configure_target(piragua_shared)
set(exports "${CMAKE_CURRENT_LIST_DIR}/exports.map")
target_link_options(piragua_shared PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined)
set_target_properties(piragua_shared PROPERTIES
  OUTPUT_NAME piragua
  EXPORT_NAME piragua
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  DEFINE_SYMBOL PIRAGUA_BUILDING_LIBRARY
  DISABLE_PRECOMPILE_HEADERS ON
  LINK_DEPENDS "${exports}")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Piragua")
write_basic_package_version_file(PiraguaConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS piragua_shared EXPORT Piragua LIBRARY COMPONENT cpp)
install(DIRECTORY include/piragua TYPE INCLUDE COMPONENT cpp)
install(EXPORT Piragua NAMESPACE Piragua:: FILE PiraguaConfig.cmake DESTINATION "${package_folder}" COMPONENT cpp)
install(FILES "${PROJECT_BINARY_DIR}/PiraguaConfigVersion.cmake" DESTINATION "${package_folder}" COMPONENT cpp)

if(PIRAGUA_TESTS)
  # The tests build these against an installed tree. They are targets here so that clang-tidy knows their flags.
  file(GLOB user_sources CONFIGURE_DEPENDS examples/cpp/*.cpp tests/package/*.cpp)
  add_library(piragua_users OBJECT EXCLUDE_FROM_ALL ${user_sources})
  target_link_libraries(piragua_users PRIVATE Piragua::piragua)
  target_compile_options(piragua_users PRIVATE -Wall -Wextra)
endif()
