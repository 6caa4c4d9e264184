cmake_minimum_required(VERSION 3.21)
project(GraftWiden CXX)
find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../../support/cmake NO_DEFAULT_PATH)

graft_add_plugin(widen PACKAGE triton_graft_widen PASSES src/Passes.td
  SOURCES src/BlockPointers.cpp src/Comparisons.cpp src/Evidence.cpp src/Flow.cpp src/Helpers.cpp
    src/Losses.cpp src/Natures.cpp src/OverflowTests.cpp src/Retype.cpp src/Selection.cpp
    src/Signs.cpp src/Simplify.cpp src/Trim.cpp src/WidenPass.cpp)
