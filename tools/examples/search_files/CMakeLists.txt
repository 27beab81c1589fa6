cmake_minimum_required(VERSION 3.22)
project(search_files LANGUAGES CXX)

find_package(halfnn 0.1 REQUIRED)
add_executable(search_files main.cpp)
target_link_libraries(search_files PRIVATE halfnn::halfnn halfnn::datasets)
