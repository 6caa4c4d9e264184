cmake_minimum_required(VERSION 3.21)
project(GraftTile CXX)
find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../../support/cmake NO_DEFAULT_PATH)

graft_add_plugin(tile PACKAGE triton_graft_tile DIALECT src/Tile.td PASSES src/Passes.td
  SOURCES src/Dialect.cpp src/Folds.cpp src/Lower.cpp)
