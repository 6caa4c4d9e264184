cmake_minimum_required(VERSION 3.22)
project(GraftCpu C CXX)

find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/../../support/cmake NO_DEFAULT_PATH)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS lib/*.cpp)
_graft_tablegen(tables lib/Prepare/Passes.td Passes.h.inc -gen-pass-decls)
graft_add_tool(graft-cpu PACKAGE triton_graft_cpu SOURCES tools/graft-cpu.cpp ${sources} ${tables})
target_include_directories(graft-cpu PRIVATE lib runtime)
target_precompile_headers(graft-cpu PRIVATE <llvm/IR/IRBuilder.h>)

# For cache keys: reading the whole tool would take as long as a compilation.
install(CODE [[
  file(SHA256 "$<TARGET_FILE:graft-cpu>" digest)
  file(WRITE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/triton_graft_cpu/bin/graft-cpu.sha256" "${digest}")
]] COMPONENT runtime)

add_subdirectory(runtime)
install(DIRECTORY include DESTINATION triton_graft_cpu COMPONENT runtime)
