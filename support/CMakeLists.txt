cmake_minimum_required(VERSION 3.21)
project(GraftCore CXX)
find_package(Graft REQUIRED PATHS ${CMAKE_CURRENT_SOURCE_DIR}/cmake NO_DEFAULT_PATH)

graft_add_tool(graft-opt PACKAGE triton_graft EXPORT_SDK
  SOURCES tools/graft-opt/graft-opt.cpp tools/graft-opt/PluginLoader.cpp
    tools/graft-opt/Facts.cpp tools/graft-opt/FunctionOptions.cpp
    tools/graft-opt/Signature.cpp)

add_library(crash-guard MODULE tools/crash-guard/CrashGuard.cpp)
target_compile_features(crash-guard PRIVATE cxx_std_17)
target_compile_options(crash-guard PRIVATE -fno-exceptions)
target_link_options(crash-guard PRIVATE -pthread -static-libstdc++ -static-libgcc)
install(TARGETS crash-guard LIBRARY DESTINATION triton_graft/lib COMPONENT runtime)

install(DIRECTORY cmake include lib DESTINATION triton_graft/sdk COMPONENT sdk)
install(FILES triton_graft.pth DESTINATION . COMPONENT sdk)
