cmake_minimum_required(VERSION 3.21)
project(GraftIntensity CXX)
find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../../support/cmake NO_DEFAULT_PATH)

graft_add_plugin(intensity PACKAGE triton_graft_intensity PASSES src/Passes.td
  SOURCES src/Counter.cpp src/Formula.cpp src/IntensityPass.cpp src/Normalize.cpp src/Tlx.cpp
    src/Translator.cpp)
