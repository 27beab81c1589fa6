// Any types, metric, shape, scale and offset give the true nearest rows of the probed lists.
#include <rapidcheck.h>

#include <algorithm>
#include <cstdlib>

#include "support/backends.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Property, variants());

/// Small and large values are equally likely, at any of RapidCheck's sizes.
int up_to_bits(int bits) {
  const int top = *rc::gen::resize(100, rc::gen::inRange(0, bits + 1));
  return *rc::gen::resize(100, rc::gen::inRange(1 << top >> 1, 1 << top)) + 1;
}

bool is_byte_type(Element element) { return element == Element::u8 || element == Element::i8; }

struct Distribution {
  double scale;
  double offset;
  double length_spread;  ///< Of the logarithm of a factor on each vector.

  static Distribution for_storage(Element storage) {
    const double spread = *rc::gen::element(0.0, 0.0, 1.0, 4.0);
    if (is_byte_type(storage)) {
      return {*rc::gen::element(0.7, 8.0, 60.0, 1e3), *rc::gen::element(0.0, 100.0), spread};
    }
    const double scale = storage == Element::f16 ? *rc::gen::element(1e-6, 1.0, 3e3)
                                                 : *rc::gen::element(1e-30, 1e-8, 1.0, 1e6, 1e18);
    return {scale, scale * *rc::gen::element(0.0, 3.0, 1e3, 1e6), spread};
  }

  Floats draw(std::int64_t count, std::int64_t dim, std::uint64_t seed) const {
    Floats made = normal(count, dim, seed, scale, offset);
    const Floats factors = normal(count, 1, ~seed, length_spread);
    for (std::size_t i = 0; i < made.values.size(); ++i) {
      made.values[i] *= std::exp(factors.values[i / dim]);
    }
    return made;
  }
};

TEST_P(Property, AnySearchEqualsTheOracle) {
  const auto property = [&] {
    const Element storage = *rc::gen::elementOf(all_elements);
    const Element query_type = *rc::gen::element(storage, *rc::gen::elementOf(all_elements));
    const Metric metric = *rc::gen::elementOf(all_metrics);
    const Distribution distribution = Distribution::for_storage(storage);
    const int dim = up_to_bits(9);
    const auto seed = *rc::gen::arbitrary<std::uint32_t>();
    const Floats distinct = distribution.draw(up_to_bits(10) + 20, dim, seed);
    const Typed rows(storage, distinct.repeated(*rc::gen::element(1, 1, 2, 5)));
    Floats asked = distribution.draw(up_to_bits(6), dim, seed + 1);
    asked.add(rows.floats().row(0));
    const Typed queries(query_type, asked);

    const auto index =
        build(rows, {.metric = metric, .storage = storage, .lists = up_to_bits(6), .seed = seed});
    const int k = up_to_bits(8);
    const int probes = up_to_bits(6);
    const Neighbors found = search(index, queries.view(), {.k = k, .probes = probes});
    const Candidates probed = probed_rows(index, queries.view(), k, probes);
    for (std::int64_t q = 0; q < found.queries; ++q) {
      const Floats query = queries.floats().slice(q, 1);
      const Neighbors own{1,
                          k,
                          {found.ids_of(q).begin(), found.ids_of(q).end()},
                          {found.distances_of(q).begin(), found.distances_of(q).end()}};
      const Candidates ids = probed ? [&](std::int64_t /*only*/) { return probed(q); } : probed;
      const bool in_integers = is_byte_type(storage) && metric != Metric::cosine &&
                               std::ranges::all_of(query.values, kernels::is_byte);
      const auto result = in_integers ? same(own, oracle(rows.floats(), query, k, metric, ids))
                                      : nearly_true(own, rows.floats(), query, metric, ids);
      if (!result) RC_FAIL(result.message());
    }
  };
  const std::string cases = on_gpu() ? "seed=1 max_success=400"
                                     : "max_success=150 seed=" + std::to_string(1 + cpu_number());
  ::setenv("RC_PARAMS", cases.c_str(), 0);  // Set it yourself to try other cases.
  EXPECT_TRUE(rc::check(property));
}

}  // namespace
}  // namespace halfnn::testing
