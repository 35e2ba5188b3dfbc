# cmake -S examples/cpp -B FOLDER -DCMAKE_PREFIX_PATH=WHERE_PIRAGUA_IS_INSTALLED && cmake --build FOLDER
cmake_minimum_required(VERSION 3.22)
project(PiraguaExamples LANGUAGES CXX)

find_package(Piragua 0.1 REQUIRED)

foreach(example train_loop run_model)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE Piragua::piragua)
endforeach()
