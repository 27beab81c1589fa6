// Adding, replacing, removing and compacting, through the public API.
#include <limits>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/model.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Updates, with_remote(devices()));

Model model_of(const Floats& rows) {
  Model model(rows.dim);
  model.put(rows, counted(0, rows.rows()));
  return model;
}

TEST_P(Updates, NoIdIsReusedAndNoRowRenumberedEvenAfterSaving) {
  const Floats rows = as_floats(uniform(2000, 9, 1));
  Index index = Index::build(rows.view(), {.lists = 8, .device = device()});
  Model model = model_of(rows);
  const Ids gone = counted(1000, 1000);
  EXPECT_EQ(index.remove(gone), model.remove(gone));
  EXPECT_EQ(index.remove(gone), 0);
  index.compact({.retrain = true});
  const TemporaryFolder folder;
  index.save(folder / "index");
  index = Index::open(folder / "index", {.device = device()});

  EXPECT_EQ(index.add(rows.slice(0, 3).view()), counted(2000, 3));
  model.put(rows.slice(0, 3), counted(2000, 3));
  EXPECT_TRUE(model.is(index, rows.slice(0, 20)));
  EXPECT_TRUE(index.contains(999));
  EXPECT_FALSE(index.contains(1000) || index.contains(-1) || index.contains(2003));
  EXPECT_TRUE(fails(ErrorCode::not_found, "1000", [&] { index.fetch(Ids{5, 1000}); }));
}

TEST_P(Updates, TheLargestIdCanBeGivenButNotPassed) {
  const Floats rows = as_floats(uniform(2, 4, 1));
  const Ids ids{std::numeric_limits<std::int64_t>::max(), 0};
  Index index = Index::build(rows.view(), {.device = device(), .ids = ids});
  EXPECT_EQ(index.search(rows.view(), {.k = 1}).ids, ids);
  EXPECT_TRUE(fails(invalid, "give their ids", [&] { index.add(rows.view()); }));
  EXPECT_TRUE(fails(invalid, "already holds", [&] { index.add(rows.view(), {.ids = ids}); }));
  EXPECT_EQ(index.remove(ids), 2);
}

TEST_P(Updates, AutomaticStorageWidensEvenAfterSaving) {
  const Floats bytes = as_floats(clustered(3000, 24, 1));
  const TemporaryFolder folder;
  Index::build(bytes.view(), {.lists = 12, .device = device()}).save(folder / "index");
  Index index = Index::open(folder / "index", {.device = device()});
  Model model = model_of(bytes);
  for (const auto& [shift, storage] :
       {std::pair(0.0F, Element::u8), std::pair(0.5F, Element::f16), std::pair(0.1F, Element::f32),
        std::pair(1e9F, Element::f32)}) {
    const Floats more = as_floats(clustered(50, 24, 1), shift);
    model.put(more, index.add(more.view()));
    EXPECT_EQ(index.info().storage, storage);
    EXPECT_TRUE(model.is(index, more)) << shift;
    EXPECT_TRUE(model.is(index, bytes.slice(0, 10))) << shift;
  }
}

TEST_P(Updates, ARefusedUpdateChangesNothing) {
  const Floats rows = as_floats(uniform(1500, 6, 1));
  Index index = Index::build(rows.view(), {.storage = Element::u8, .lists = 4, .device = device()});
  Floats three = rows.slice(0, 3);
  const auto refuses = [&](std::string_view words, const Ids& ids, bool upsert = false) {
    return fails(invalid, words, [&] { index.add(three.view(), {ids, upsert}); });
  };
  EXPECT_TRUE(refuses("already holds id 7, given for row 2", {2000, 2001, 7}));
  EXPECT_TRUE(refuses("id 5 is given twice, for rows 0 and 2", {5, 2001, 5}, true));
  EXPECT_TRUE(refuses("position 1 is -1", {2000, -1, 2001}));
  EXPECT_TRUE(refuses("3 rows but 2 ids", {2000, 2001}));
  EXPECT_TRUE(fails(invalid, "needs the ids", [&] { index.add(three.view(), {.upsert = true}); }));
  EXPECT_TRUE(fails(invalid, "3 values", [&] { index.add(view(three.values, 3)); }));
  EXPECT_TRUE(fails(invalid, "negative", [&] { index.remove(Ids{1, -2}); }));
  EXPECT_TRUE(fails(invalid, "lists is 0", [&] { index.compact({.lists = 0}); }));
  for (const float value : {0.5F, std::nanf("")}) {
    three.values.back() = value;
    EXPECT_TRUE(fails(ErrorCode::bad_value, "row 2", [&] {
      index.upsert(three.view(), Ids{0, 1, 2});
    }));
  }
  const auto stop = [](std::string_view /*stage*/, double /*done*/) { throw std::range_error(""); };
  EXPECT_THROW(index.compact({.retrain = true, .progress = stop}), std::range_error);
  EXPECT_TRUE(model_of(rows).is(index, rows.slice(0, 10)));
  EXPECT_EQ(index.info().next_id, 1500);
}

TEST_P(Updates, AnIndexCanBeEmptiedAndFilledRowByRow) {
  const Floats rows = as_floats(clustered(1200, 16, 1));
  Index index = Index::build(rows.view(), {.lists = 8, .device = device()});
  Model model(16);
  index.remove(index.ids());
  EXPECT_TRUE(model.is(index, rows.slice(0, 3)));
  index.compact({.retrain = true});
  for (std::int64_t i = 0; i < 300; ++i) {
    model.put(rows.slice(i, 1), index.add(rows.slice(i, 1).view()));
  }
  EXPECT_TRUE(model.is(index, rows.slice(0, 30)));
  EXPECT_EQ(index.info().lists, 8);
}

TEST_P(Updates, AFewRowsAtATimeTakeLittleMemory) {
  const Bytes rows = clustered(20'000, 32, 1);
  Index index = Index::build(rows.view(), {.lists = 64, .device = device()});
  const std::int64_t built = index.info().memory_bytes;
  for (std::int64_t turn = 0; turn < 40; ++turn) {
    index.add(rows.slice(5 * turn, 5).view());
    ASSERT_LE(index.info().memory_bytes, built * 135 / 100) << turn;
  }
}

TEST_P(Updates, ChurnTakesBoundedMemoryAndCompactingReturnsTheRest) {
  const Bytes rows = clustered(4000, 32, 1);
  Index index = Index::build(rows.view(), {.lists = 16, .device = device()});
  const std::int64_t built = index.info().memory_bytes;
  for (std::int64_t round = 0; round < 48; ++round) {
    const std::int64_t first = round % 16 * 250;
    index.upsert(rows.slice(first, 250).view(), counted(first, 250));
    ASSERT_LE(index.info().memory_bytes, 3 * built) << round;
  }
  index.remove(Ids{1});
  EXPECT_GT(index.info().removed_rows, 0);
  index.compact();
  EXPECT_EQ(index.info().removed_rows, 0);
  EXPECT_LT(index.info().memory_bytes, built);
}

TEST_P(Updates, RecallHoldsThroughDriftAndRetrainingMakesItCheaper) {
  Index index = Index::build(clustered(4000, 32, 1).view(), {.lists = 64, .device = device()});
  const Floats later = as_floats(clustered(12'500, 32, 2));
  const Floats queries = later.slice(12'000, 500);
  Model model(32);
  for (std::int64_t part = 0; part < 8; ++part) {
    const Floats more = later.slice(part * 1500, 1500);
    model.put(more, index.add(more.view()));
    index.remove(counted(part * 500, 500));
  }
  EXPECT_GE(model.recall_of(index.search(queries.view()), queries), 0.94);
  const IndexInfo drifted = index.info();
  index.compact({.retrain = true});
  EXPECT_GE(model.recall_of(index.search(queries.view()), queries), 0.94);
  EXPECT_LT(index.info().longest_list, drifted.longest_list);
  EXPECT_TRUE(model.is(index, queries.slice(0, 20)));
}

}  // namespace
}  // namespace halfnn::testing
