# What pip builds: the library and the compiled module, laid out inside the Python package. With
# HALFNN_TOOLS, the command line joins them.
cmake_minimum_required(VERSION 3.22)
project(halfnn_wheel LANGUAGES C CXX)

# The CUDA Toolkit's installer leaves nvcc off the PATH.
set(ENV{PATH} "$ENV{PATH}:/usr/local/cuda/bin")
set(CMAKE_DISABLE_FIND_PACKAGE_MPI ON)
add_subdirectory(../.. halfnn)
set(libraries halfnn)

# scikit-build-core leaves this variable empty for a Python that has no stable ABI.
if(SKBUILD_SABI_COMPONENT)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
endif()
if(Python_FOUND)
  add_subdirectory(native)
  install(TARGETS halfnn_native LIBRARY DESTINATION halfnn COMPONENT wheel)
else()
  message(WARNING "halfnn: no Python headers with a stable ABI were found, so each search will "
                  "take some microseconds longer, and calls will not show progress")
endif()

if(TARGET halfnn_cli)
  list(APPEND libraries halfnn_datasets)
  set_property(TARGET halfnn_cli PROPERTY INSTALL_RPATH "$ORIGIN/..")
  install(TARGETS halfnn_cli RUNTIME DESTINATION halfnn/bin COMPONENT wheel)
  install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME halfnn COMPONENT wheel)
endif()

# A wheel cannot hold the symbolic links of a versioned library.
set_property(TARGET ${libraries} PROPERTY VERSION)
set_property(TARGET ${libraries} PROPERTY SOVERSION)
install(TARGETS ${libraries} LIBRARY DESTINATION halfnn COMPONENT wheel)
