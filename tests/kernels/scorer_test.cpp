// The half2 centroid scorer, against float64 and against the portable code.
#include <algorithm>
#include <numeric>

#include "engine/input.hpp"
#include "engine/staging.hpp"
#include "kernels/cpu.hpp"
#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Scorer, variants());

template <class T>
kernels::Matrix matrix_of(const Vectors<T>& vectors) {
  return engine::checked(vectors.view(), "vector");
}

/// Takes bytes to 2x - 256.
engine::Frame byte_frame(kernels::Backend& backend, std::int64_t dim) {
  return {backend, Metric::euclidean, 2, std::vector<float>(dim, -256)};
}

std::vector<float> framed(std::vector<float> values) {
  for (float& value : values) value = 2 * value - 256;
  return values;
}

/// For each query, every list's place in its probing order.
template <class T>
std::vector<std::int32_t> all_ranks(kernels::Backend& backend, const Floats& centroids,
                                    const Vectors<T>& queries) {
  const engine::Frame frame = byte_frame(backend, centroids.dim);
  const engine::Centroids packed(backend, frame, framed(centroids.values));
  std::vector<std::int32_t> ranks(queries.rows() * centroids.rows());
  for (std::int64_t i = 0; i < std::ssize(ranks); ++i) {
    ranks[i] = static_cast<std::int32_t>(i % centroids.rows());
  }
  backend.rank_lists(matrix_of(queries), packed.table(), ranks);
  return ranks;
}

TEST_P(Scorer, OrdersListsAsFloat64DoesToHalfPrecision) {
  for (const int dim : {1, 3, 25, 65, 128, 960}) {
    const Floats centroids = as_floats(uniform(131, dim, 1), 0.3F);
    const Bytes queries = uniform(133, dim, 2);
    const auto ranks = all_ranks(backend(), centroids, queries);
    // No element of a centroid moves by more than 1/16 when it is narrowed.
    const double slack = 2 * std::sqrt(dim) / 16;
    for (std::int64_t q = 0; q < queries.rows(); ++q) {
      std::vector<double> in_order(centroids.rows(), -1000);
      for (std::int64_t c = 0; c < centroids.rows(); ++c) {
        in_order.at(ranks[q * centroids.rows() + c]) =
            std::sqrt(squared_distance(queries.row(q), centroids.row(c)));
      }
      double farthest = 0;
      for (const double distance : in_order) {
        ASSERT_GE(distance, farthest - slack) << "dim " << dim << ", query " << q;
        farthest = std::max(farthest, distance);
      }
    }
  }
}

TEST_P(Scorer, AgreesWithThePortableCodeExactly) {
  const auto portable = kernels::make_cpu_backend(1, kernels::Simd::portable);
  for (const int dim : {2, 70, 300}) {
    const Floats centroids = as_floats(uniform(300, dim, 3, 3), 0.1F);
    const Bytes queries = uniform(200, dim, 4, 3);
    const Floats fractions = as_floats(queries, -0.37F);
    EXPECT_EQ(all_ranks(backend(), centroids, queries), all_ranks(*portable, centroids, queries));
    EXPECT_EQ(all_ranks(backend(), centroids, fractions),
              all_ranks(*portable, centroids, fractions));
  }
}

TEST_P(Scorer, AssignsEachRowToItsFirstListAndSumsThem) {
  constexpr int dim = 21;
  const Floats centroids = as_floats(uniform(70, dim, 5)).repeated(2);
  const Bytes rows = uniform(1000, dim, 6);
  const engine::Frame frame = byte_frame(backend(), dim);
  const engine::Centroids packed(backend(), frame, framed(centroids.values));
  engine::Staging staging(backend(), kernels::Element::u8, rows.rows(), dim, "test rows");
  std::vector<std::int32_t> labels(rows.rows(), -1);
  std::vector<std::int64_t> sums(centroids.values.size(), -1);
  std::vector<float> reaches(centroids.rows());
  backend().assign(staging.upload(matrix_of(rows)), packed.table(), {labels, sums, reaches});

  const auto ranks = all_ranks(backend(), centroids, rows);
  std::vector<std::int64_t> expected(sums.size());
  std::vector<float> farthest(reaches.size());
  for (std::int64_t i = 0; i < rows.rows(); ++i) {
    ASSERT_LT(labels[i], 70) << "a tie goes to the lower list";
    ASSERT_EQ(ranks.at(i * centroids.rows() + labels[i]), 0);
    for (int d = 0; d < dim; ++d)
      expected[labels[i] * dim + d] += (2 * rows.row(i)[d] - 256) * 65'536;
    const double squared = 4 * squared_distance(rows.row(i), centroids.row(labels[i]));
    farthest[labels[i]] = std::max<float>(farthest[labels[i]], squared);
  }
  EXPECT_EQ(sums, expected);
  EXPECT_EQ(reaches, farthest);
}

}  // namespace
}  // namespace halfnn::testing
