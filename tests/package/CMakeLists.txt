# A user's project: the examples, and the checks of the interface.
cmake_minimum_required(VERSION 3.22)
project(PiraguaUser LANGUAGES CXX)

# The oldest standard that the headers promise.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)
add_subdirectory(../../examples/cpp examples)

find_package(Piragua REQUIRED)
add_executable(interface interface.cpp)
target_link_libraries(interface PRIVATE Piragua::piragua)
