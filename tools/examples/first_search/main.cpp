// Indexes the points of a grid, saves the index, opens it again and searches it.
#include <cstdint>
#include <halfnn/halfnn.hpp>
#include <iostream>
#include <vector>

int main() try {
  constexpr int dim = 2;
  std::vector<std::uint8_t> rows;
  for (int i = 0; i < 256 * 256; ++i) {
    rows.push_back(i / 256);
    rows.push_back(i % 256);
  }
  halfnn::Index::build(halfnn::view(rows, dim)).save("grid.hnn");

  const auto index = halfnn::Index::open("grid.hnn");
  const std::vector<float> query = {1, 2.25};
  const halfnn::Neighbors hits = index.search(halfnn::view(query, dim), {.k = 2, .recall = 1});
  for (int i = 0; i < hits.k; ++i) {
    std::cout << "id " << hits.ids[i] << " at " << hits.distances[i] << '\n';
  }

  index.search(halfnn::view(query, 1));  // The wrong width, to show an error.
} catch (const halfnn::Error& error) {
  std::cout << "error: " << error.what() << '\n';
}
