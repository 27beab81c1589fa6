cmake_minimum_required(VERSION 3.22)
project(c_search LANGUAGES C)

find_package(halfnn 0.1 REQUIRED)
add_executable(c_search main.c)
target_link_libraries(c_search PRIVATE halfnn::halfnn)
