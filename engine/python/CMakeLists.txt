# What pip builds: the library alone, laid out inside the Python package.
cmake_minimum_required(VERSION 3.22)
project(halfnn_wheel LANGUAGES CXX)

# The CUDA Toolkit's installer leaves nvcc off the PATH.
set(ENV{PATH} "$ENV{PATH}:/usr/local/cuda/bin")
add_subdirectory(../.. halfnn)

# A wheel cannot hold the symbolic links of a versioned library.
set_property(TARGET halfnn PROPERTY VERSION)
set_property(TARGET halfnn PROPERTY SOVERSION)
install(TARGETS halfnn LIBRARY DESTINATION halfnn)
