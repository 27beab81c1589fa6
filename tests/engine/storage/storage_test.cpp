// Which type an index stores, and what it refuses.
#include <algorithm>

#include "support/backends.hpp"
#include "support/errors.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Storage, with_remote(devices()));

TEST_P(Storage, AutoIsTheNarrowestThatIsExact) {
  const auto chosen = [&](Element given, float last) {
    Floats rows = as_floats(uniform(40'000, 32, 1, 2));
    std::ranges::replace(rows.values, 255, 127);
    rows.values.back() = last;
    return Index::build(Typed(given, rows).view(), {.device = device()}).info().storage;
  };
  using enum Element;
  EXPECT_EQ(chosen(f32, 255), u8);
  EXPECT_EQ(chosen(f16, -0.0F), u8);
  EXPECT_EQ(chosen(i8, 1), i8);
  EXPECT_EQ(chosen(f32, -128), i8);
  for (const float value : {256.0F, -129.0F, 0.5F, 65'504.0F, 0x1p-24F}) {
    EXPECT_EQ(chosen(f32, value), f16) << value;
  }
  for (const float value : {0.1F, 2049.0F, 65'536.0F, 254.99998F, 1e-30F, 3e38F}) {
    EXPECT_EQ(chosen(f32, value), f32) << value;
  }
}

TEST_P(Storage, NamedStorageWidensOrRounds) {
  const Floats queries = normal(20, 24, 1, 30);
  const Bytes bytes = uniform(500, 24, 2);
  for (const Element storage : {Element::f16, Element::f32}) {
    const Index index = Index::build(bytes.view(), {.storage = storage, .device = device()});
    EXPECT_EQ(index.info().storage, storage);
    EXPECT_TRUE(nearly_true(index.search(queries.view()), as_floats(bytes), queries));
  }
  const Floats floats = normal(500, 24, 3, 30);
  const Index index = Index::build(floats.view(), {.storage = Element::f16, .device = device()});
  EXPECT_TRUE(
      nearly_true(index.search(queries.view()), Typed(Element::f16, floats).floats(), queries));
}

TEST_P(Storage, AValueThatDoesNotFitNamesItsRow) {
  const auto refuses = [&](Element given, Element storage, float value) {
    const Typed rows(given, {1, {1, 2, value, value}});
    const auto build = [&] { Index::build(rows.view(), {.storage = storage, .device = device()}); };
    return fails(ErrorCode::bad_value, "row 2 holds", build) &&
           fails(ErrorCode::bad_value, "--quantize", build);
  };
  using enum Element;
  for (const float value : {200.0F, -200.0F, 0.4F, 128.0F}) EXPECT_TRUE(refuses(f32, i8, value));
  for (const float value : {-1.0F, 256.0F, 1e-30F, 3e38F}) EXPECT_TRUE(refuses(f32, u8, value));
  EXPECT_TRUE(refuses(f32, f16, 65'520));
  EXPECT_TRUE(refuses(u8, i8, 128));
  EXPECT_TRUE(refuses(i8, u8, -1));
}

TEST_P(Storage, HalvesThatAreNotFiniteNameTheirRow) {
  const Index index = Index::build(uniform(9, 1, 1).view(), {.device = device()});
  for (const std::uint16_t bits : {0x7c00, 0xfe00}) {
    const std::vector<Half> values = {{0x3c00}, {bits}};
    const auto build = [&] { Index::build(view(values, 1), {.device = device()}); };
    EXPECT_TRUE(fails(ErrorCode::bad_value, "row 1", build));
    EXPECT_TRUE(fails(ErrorCode::bad_value, "query 1", [&] { index.search(view(values, 1)); }));
  }
}

}  // namespace
}  // namespace halfnn::testing
