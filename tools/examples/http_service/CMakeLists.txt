cmake_minimum_required(VERSION 3.22)
project(http_service LANGUAGES CXX)

find_package(halfnn 0.1 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)

add_executable(http_service main.cpp)
target_link_libraries(http_service PRIVATE
  halfnn::halfnn nlohmann_json::nlohmann_json PkgConfig::httplib Threads::Threads)
