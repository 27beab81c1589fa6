// Which type an index stores, and what it refuses.
#include <algorithm>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/model.hpp"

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
  EXPECT_EQ(chosen(bf16, 255), u8);
  EXPECT_EQ(chosen(bf16, -128), i8);
  for (const float value : {256.0F, 0.5F, 1e-40F, 3e38F}) {
    EXPECT_EQ(chosen(bf16, value), bf16) << value;
  }
}

TEST_P(Storage, NamedStorageWidensOrRounds) {
  const Floats queries = normal(20, 24, 1, 30);
  const Bytes bytes = uniform(500, 24, 2);
  for (const Element storage : {Element::f16, Element::bf16, Element::f32}) {
    const Index index = Index::build(bytes.view(), {.storage = storage, .device = device()});
    EXPECT_EQ(index.info().storage, storage);
    EXPECT_TRUE(nearly_true(index.search(queries.view()), as_floats(bytes), queries));
  }
  const Floats floats = normal(500, 24, 3, 30);
  for (const Element storage : {Element::f16, Element::bf16}) {
    const Index index = Index::build(floats.view(), {.storage = storage, .device = device()});
    EXPECT_TRUE(
        nearly_true(index.search(queries.view()), Typed(storage, floats).floats(), queries));
  }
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
  EXPECT_TRUE(refuses(bf16, f16, 65'536));
  EXPECT_TRUE(refuses(f32, bf16, -0x1.ffp127F));
  EXPECT_TRUE(refuses(u8, i8, 128));
  EXPECT_TRUE(refuses(i8, u8, -1));
}

TEST_P(Storage, HalvesThatAreNotFiniteNameTheirRow) {
  const Index index = Index::build(uniform(9, 1, 1).view(), {.device = device()});
  for (const auto& [element, bits] : {std::pair(Element::f16, 0x7c00),
                                      {Element::f16, 0xfe00},
                                      {Element::bf16, 0x7f80},
                                      {Element::bf16, 0xffff}}) {
    const std::vector<std::uint16_t> values = {0x3c00, static_cast<std::uint16_t>(bits)};
    const View vectors{values.data(), element, 2, 1};
    const auto build = [&] { Index::build(vectors, {.device = device()}); };
    EXPECT_TRUE(fails(ErrorCode::bad_value, "row 1", build));
    EXPECT_TRUE(fails(ErrorCode::bad_value, "query 1", [&] { index.search(vectors); }));
  }
}

TEST_P(Storage, WidensToBFloat16OnlyForRowsOfThatType) {
  const auto after_adding = [&](Element first, double shift, Element second, double more) {
    const Typed rows(first, as_floats(uniform(200, 8, 1), static_cast<float>(shift)));
    const Typed added(second, as_floats(uniform(20, 8, 2), static_cast<float>(more)));
    Index index = Index::build(rows.view(), {.lists = 2, .device = device()});
    Model model(8);
    model.put(rows.floats(), counted(0, 200));
    model.put(added.floats(), index.add(added.view()));
    EXPECT_TRUE(model.is(index, added.floats()));
    return index.info().storage;
  };
  using enum Element;
  EXPECT_EQ(after_adding(u8, 0, bf16, 0.5), bf16);
  EXPECT_EQ(after_adding(i8, -128, bf16, 1e9), bf16);
  EXPECT_EQ(after_adding(bf16, 0.5, f32, 0), bf16);
  EXPECT_EQ(after_adding(bf16, 0.5, f16, 0.5), f32);
  EXPECT_EQ(after_adding(f16, 0.5, bf16, 0.5), f16);
  EXPECT_EQ(after_adding(f16, 0.5, bf16, 1e9), f32);
}

// The values lie far beyond the range of a half.
TEST_P(Storage, BFloat16WorksWithEveryKindAndUpdate) {
  const Typed rows(Element::bf16, normal(600, 40, 1, 1e9));
  const Typed more(Element::bf16, normal(30, 40, 2, 1e9));
  const Floats& queries = more.floats();
  for (BuildOptions options : {BuildOptions{.kind = Kind::exact},
                               {.lists = 4},
                               {.lists = 4, .code_bytes = 5},
                               {.lists = 4, .quantize = Element::i8},
                               {.lists = 4, .code_bits = 1}}) {
    options.device = device();
    Index index = Index::build(rows.view(), options);
    Model model(40);
    model.put(rows.floats(), counted(0, 600));
    index.upsert(more.view(), counted(590, 30));
    model.put(queries, counted(590, 30));
    EXPECT_EQ(index.remove(counted(0, 50, 3)), model.remove(counted(0, 50, 3)));
    EXPECT_TRUE(model.is(index, queries));
    const Ids allowed = counted(1, 300, 2);
    EXPECT_TRUE(model.only(allowed).finds(
        index.search(more.view(), {.recall = 1, .filter = Filter::of_ids(allowed)}), queries));
    EXPECT_EQ(index.range_search(more.view(), 0, {.recall = 1}).ids, counted(590, 30));
    index.compact({.lists = options.lists});
    EXPECT_EQ(index.info().storage, Element::bf16);
    EXPECT_TRUE(model.is(index, queries));
  }
}

}  // namespace
}  // namespace halfnn::testing
