find_package(HDF5 REQUIRED COMPONENTS C)
find_package(fmt REQUIRED)

add_library(halfnn_datasets STATIC
  catalog.cpp clustered.cpp hdf5.cpp matrix_file.cpp truth.cpp vectors.cpp writer.cpp)
target_include_directories(halfnn_datasets PUBLIC include)
target_link_libraries(halfnn_datasets PRIVATE HDF5::HDF5 fmt::fmt)
