cmake_minimum_required(VERSION 3.21)
project(Example CXX)
find_package(Graft REQUIRED)

graft_add_plugin(example PACKAGE triton_example SOURCES src/Example.cpp)
