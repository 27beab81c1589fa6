// Prints the sum of each file that it is given, all of which are open at once. It then writes a
// file through HDF5 itself, and leaves closing that to HDF5's exit handler.
#include <hdf5.h>

#include <halfnn/datasets.hpp>
#include <iostream>
#include <numeric>
#include <vector>

int main(int argc, char** argv) {
  try {
    std::vector<halfnn::datasets::Reader> readers;
    for (int i = 1; i < argc; ++i) readers.emplace_back(std::string(argv[i]));
    for (const auto& reader : readers) {
      const std::vector<double> values = reader.read<double>(0, reader.rows());
      std::cout << std::reduce(values.begin(), values.end()) << '\n';
    }
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
  }
  const int answer = 42;
  const hid_t file = H5Fcreate("own.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  const hid_t dataset = H5Dcreate2(file, "answer", H5T_NATIVE_INT, H5Screate(H5S_SCALAR),
                                   H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  return H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &answer) < 0 ? 1 : 0;
}
