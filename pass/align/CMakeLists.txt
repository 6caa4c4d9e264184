cmake_minimum_required(VERSION 3.21)
project(GraftAlign CXX)
find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../../support/cmake NO_DEFAULT_PATH)

graft_add_plugin(align PACKAGE triton_graft_align PASSES src/Passes.td
  SOURCES src/AlignPass.cpp src/Barriers.cpp src/CheckHints.cpp src/Coalesce.cpp
    src/Divide.cpp src/Frame.cpp src/Fusion.cpp src/Hints.cpp src/Peel.cpp
    src/PeelCost.cpp src/PeelGroups.cpp src/PeelPlan.cpp src/Realign.cpp
    src/Reciprocal.cpp src/Sources.cpp src/Widths.cpp)
