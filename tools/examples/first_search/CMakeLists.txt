cmake_minimum_required(VERSION 3.22)
project(first_search LANGUAGES CXX)

find_package(halfnn 0.1 REQUIRED)
add_executable(first_search main.cpp)
target_link_libraries(first_search PRIVATE halfnn::halfnn)
