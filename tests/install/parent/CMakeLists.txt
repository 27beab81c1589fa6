# Someone else's project, which fetches halfnn and has settings that halfnn must leave alone.
cmake_minimum_required(VERSION 3.22)
project(parent LANGUAGES CXX)
include(FetchContent)

if(OWN_CUDA STREQUAL before)
  enable_language(CUDA)
endif()
if(OWN_SPDLOG)
  add_library(spdlog INTERFACE)
  add_library(spdlog::spdlog ALIAS spdlog)
endif()

if(URL)
  FetchContent_Declare(halfnn GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(halfnn)
else()
  add_library(halfnn::halfnn INTERFACE IMPORTED)
endif()
if(FAST_KERNELS)
  # With no optimisation at all, first_search would take a minute to train its index.
  target_compile_options(halfnn_kernels PRIVATE -O1)
endif()

add_executable(first_search main.cpp)
target_link_libraries(first_search PRIVATE halfnn::halfnn)
install(TARGETS first_search)
include(CPack)

if(OWN_CUDA)
  enable_language(CUDA)
  add_library(own_kernel OBJECT kernel.cu)
  target_link_libraries(own_kernel PRIVATE halfnn::halfnn)
endif()
