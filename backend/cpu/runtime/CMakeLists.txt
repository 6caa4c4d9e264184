# The launcher links neither LLVM nor libpython, and serves every Python from 3.10.
cmake_minimum_required(VERSION 3.20)
project(GraftCpuLauncher CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)

Python_add_library(_launcher MODULE
  Arguments.cpp
  Bounds.cpp
  Checker.cpp
  Fibers.cpp
  Launch.cpp
  Loader.cpp
  Marks.cpp
  Module.cpp
  NativeCaller.cpp
  Ordering.cpp
  Print.cpp
  Races.cpp
  Scatter.cpp
  Sightings.cpp
  Sums.cpp
  Threads.cpp
)
set_target_properties(_launcher PROPERTIES SUFFIX .abi3.so)
target_compile_definitions(_launcher PRIVATE Py_LIMITED_API=0x030A0000)
target_include_directories(_launcher PRIVATE ../include)
target_compile_features(_launcher PRIVATE cxx_std_17)
target_compile_options(_launcher PRIVATE
  -O2 -Wall -Wextra -fno-exceptions -fvisibility=hidden -ffunction-sections -fdata-sections
)
target_link_libraries(_launcher PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(_launcher PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections
)
install(TARGETS _launcher LIBRARY DESTINATION triton_graft_cpu COMPONENT runtime)
