# The launcher links neither LLVM nor libpython, and serves every Python from 3.10.
cmake_minimum_required(VERSION 3.20)
project(GraftCpuLauncher CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
set(python_sources Arguments.cpp Module.cpp)
list(REMOVE_ITEM sources ${python_sources})

add_library(runtime OBJECT ${sources})
set_target_properties(runtime PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(runtime PUBLIC ../include)
target_compile_features(runtime PUBLIC cxx_std_17)
target_compile_options(runtime PUBLIC
  -O2 -Wall -Wextra -fno-exceptions -fvisibility=hidden -ffunction-sections -fdata-sections
)
target_link_libraries(runtime PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(runtime PUBLIC
  -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections
)

# Generated C++ finds either library by its SONAME, which _embedding.py has too.
Python_add_library(_launcher MODULE ${python_sources})
set_target_properties(_launcher PROPERTIES SUFFIX .abi3.so)
target_compile_definitions(_launcher PRIVATE Py_LIMITED_API=0x030A0000)
target_link_libraries(_launcher PRIVATE runtime)
target_link_options(_launcher PRIVATE LINKER:-soname,graft-cpu-launcher)
install(TARGETS _launcher LIBRARY DESTINATION triton_graft_cpu COMPONENT runtime)

# The same without Python, which goes into each of AOTInductor's packages.
add_library(embedded MODULE)
target_link_libraries(embedded PRIVATE runtime)
target_link_options(embedded PRIVATE -s LINKER:-soname,graft-cpu-runtime-0000000000000000)
install(TARGETS embedded LIBRARY DESTINATION triton_graft_cpu/embedded COMPONENT runtime)
install(FILES Embedded.h EmbeddedClient.h DESTINATION triton_graft_cpu/embedded COMPONENT runtime)
