# A CMake project that builds against the installed library.
cmake_minimum_required(VERSION 3.16)
project(host C)

set(WANTED 1.0 CACHE STRING "The version to ask for")
find_package(onnxgraph ${WANTED} CONFIG REQUIRED)

add_executable(shiftvit-modify ../../examples/shiftvit-modify.c)
target_link_libraries(shiftvit-modify PRIVATE onnxgraph::onnxgraph)

add_executable(static-client client.c)
target_link_libraries(static-client PRIVATE onnxgraph::onnxgraph_static)
