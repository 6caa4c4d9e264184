cmake_minimum_required(VERSION 3.21)
project(GraftErrata CXX)
find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../../support/cmake NO_DEFAULT_PATH)

# The files are many and tiny, so they are compiled as one and MLIR's headers are parsed once.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile all sources as one")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
graft_add_plugin(errata PACKAGE triton_graft_errata PASSES src/Passes.td SOURCES ${sources})
target_include_directories(errata PRIVATE src)
