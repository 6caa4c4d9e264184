cmake_minimum_required(VERSION 3.21)
project(GraftTools CXX)
find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../support/cmake NO_DEFAULT_PATH)

graft_add_plugin(tools PACKAGE triton_graft_tools PASSES src/Passes.td
  SOURCES src/Perturb.cpp src/Sample.cpp src/Shrink.cpp)
