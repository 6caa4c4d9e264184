# The module links neither libpython, Triton, PyTorch nor CUDA, and serves every Python from 3.10.
cmake_minimum_required(VERSION 3.20)
project(GraftLaunch CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
Python_add_library(_native MODULE ${sources})
set_target_properties(_native PROPERTIES
  SUFFIX .abi3.so CXX_SCAN_FOR_MODULES OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(_native PRIVATE Py_LIMITED_API=0x030A0000)
target_compile_features(_native PRIVATE cxx_std_20)
target_compile_options(_native PRIVATE
  -O2 -Wall -Wextra -fno-exceptions -fno-plt -fvisibility=hidden -ffunction-sections
  # Python's lock guards all that is made on first use.
  -fno-threadsafe-statics
  # Or each addition to a list is a call.
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -inline-threshold=1500>"
)
target_link_libraries(_native PRIVATE ${CMAKE_DL_LIBS})
target_link_options(_native PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections
)
install(TARGETS _native LIBRARY DESTINATION triton_graft_launch)
