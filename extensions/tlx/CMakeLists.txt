cmake_minimum_required(VERSION 3.21)
project(GraftTlx CXX)
find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../../support/cmake NO_DEFAULT_PATH)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
graft_add_plugin(tlx PACKAGE triton_graft_tlx DIALECT src/Tlx.td PASSES src/Passes.td
  SOURCES ${sources})
target_include_directories(tlx PRIVATE src)

add_subdirectory(runtime)
