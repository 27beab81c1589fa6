#include "halfnn/datasets/clustered.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

namespace halfnn::datasets {

std::vector<std::uint8_t> clustered_rows(std::int64_t rows, std::int64_t dim, std::uint64_t seed) {
  using Point = std::array<float, 12>;
  constexpr std::size_t clusters = 100;
  std::mt19937_64 random(seed);
  std::normal_distribution<float> normal;
  const auto point_near = [&](Point point, float spread) {
    for (float& value : point) value += spread * normal(random);
    return point;
  };
  std::vector<Point> centres(clusters);
  std::vector<Point> columns(dim);
  for (Point& centre : centres) centre = point_near({}, 1);
  for (Point& column : columns) column = point_near({}, 10);

  std::vector<std::uint8_t> values;
  values.reserve(rows * dim);
  for (std::int64_t row = 0; row < rows; ++row) {
    const Point point = point_near(centres[random() % clusters], 0.7F);
    for (const Point& column : columns) {
      const auto base = static_cast<float>(124 + random() % 8);
      const float value = std::inner_product(point.begin(), point.end(), column.begin(), base);
      values.push_back(static_cast<std::uint8_t>(std::clamp(value, 0.0F, 255.0F)));
    }
  }
  return values;
}

}  // namespace halfnn::datasets
