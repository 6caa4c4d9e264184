cmake_minimum_required(VERSION 3.21)
project(Conversions CXX)
find_package(Graft REQUIRED)

graft_add_plugin(conversions PACKAGE triton_conversions SOURCES src/Conversions.cpp)
