// Lists that lie off the device, and rows that come from a source.
#include <halfnn/halfnn.hpp>

#include "io/sections.hpp"
#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/model.hpp"

namespace halfnn::testing {
namespace {

HALFNN_SUITE(Memory, with_remote(devices()));

constexpr std::int64_t least_gpu = 16 << 20;

/// No list stays on either device, and they pass through several windows.
MemoryOptions tight(Originals originals) { return {originals, least_gpu, 600'000}; }

RowSource source_of(const Floats& rows) {
  return {Element::f32, rows.rows(), rows.dim,
          [&rows](std::int64_t first, std::int64_t count, void* to) {
            std::copy_n(rows.row(first).data(), count * rows.dim, static_cast<float*>(to));
          }};
}

void expect_same_searches(const Index& index, const Index& resident, const Floats& queries) {
  const Filter filter = Filter::of_ids(counted(0, 100'000, 3));
  for (const SearchOptions& options : {SearchOptions{},
                                       {.k = 200, .probes = 1},
                                       {.recall = 1},
                                       {.filter = filter},
                                       {.probes = 3, .filter = filter, .rerank = 0}}) {
    for (const std::int64_t count : {std::int64_t{1}, queries.rows()}) {
      const Floats some = queries.slice(0, count);
      EXPECT_TRUE(same(index.search(some.view(), options), resident.search(some.view(), options)))
          << count;
    }
  }
}

TEST_P(Memory, ResultsDoNotDependOnWhereTheListsLie) {
  const TemporaryFolder folder;
  const std::int64_t count = on_gpu() ? 100'000 : 6000;
  const std::vector<std::tuple<BuildOptions, std::int64_t, float>> cases = {
      {{.lists = 30}, 144, 0},
      {{.metric = Metric::ip, .kind = Kind::exact}, 131, 0},
      {{.metric = Metric::cosine, .lists = 7}, 33, 0.1F},
      {{.lists = 9, .code_bytes = 5}, 40, 0.1F},
      {{.metric = Metric::ip, .lists = 12, .quantize = Element::i8}, 128, 0.5F}};
  for (auto [options, dim, shift] : cases) {
    options.device = device();
    const Floats rows = as_floats(clustered(count, dim, 1), shift);
    Floats queries = rows.slice(0, 140);
    queries.values[dim] = 0.5;
    for (const Originals place : {Originals::host, Originals::file}) {
      Index resident = place == Originals::host
                           ? Index::build(rows.view(), options)
                           : Index::open(folder / "index", {.device = device()});
      if (place == Originals::host) resident.save(folder / "index");
      Index index = Index::open(folder / "index", {.device = device(), .memory = tight(place)});
      EXPECT_EQ(index.info().originals,
                off_host() || place == Originals::file ? place : Originals::device);
      expect_same_searches(index, resident, queries);
      for (Index* each : {&index, &resident}) {
        each->remove(counted(0, 100, 7));
        each->upsert(rows.slice(0, 3).view(), counted(1, 3));
      }
      expect_same_searches(index, resident, queries);
      EXPECT_EQ(index.fetch(counted(1, 6)), resident.fetch(counted(1, 6)));
    }
  }
}

TEST_P(Memory, KeysThatRoundToOneDistanceKeepTheirOrderAcrossWindows) {
  Bytes rows{2048, std::vector<std::uint8_t>(7000 * 2048, 255)};
  for (std::int64_t i = 0; i < 7000; ++i)
    rows.values[i * 2048] = static_cast<std::uint8_t>(i < 6990);
  const Bytes query{2048, std::vector<std::uint8_t>(2048)};
  const Index index =
      Index::build(rows.view(), {.device = device(), .memory = tight(Originals::automatic)});
  EXPECT_TRUE(index.info().streamed);
  EXPECT_EQ(index.search(query.view()).ids, counted(6990, 10));
}

TEST_P(Memory, AnIndexThatOutgrowsItsMemoryMovesOut) {
  const Floats rows = normal(off_host() ? 40'000 : 2000, 100, 1);
  Index index =
      Index::build(rows.slice(0, 1100).view(),
                   {.lists = 4, .device = device(), .memory = tight(Originals::automatic)});
  EXPECT_FALSE(index.info().streamed);
  index.add(rows.slice(1100, rows.rows() - 1100).view());
  const IndexInfo info = index.info();
  EXPECT_TRUE(info.streamed);
  EXPECT_LT(info.memory_bytes, 100'000);
  EXPECT_GE(info.host_bytes, rows.rows() * 400);
  Model model(100);
  model.put(rows, counted(0, rows.rows()));
  index.compact({.retrain = true});
  EXPECT_TRUE(model.is(index, rows.slice(0, 5)));
}

TEST_P(Memory, OriginalsMoveOutFirstAndStayBesideTheirCodes) {
  const Floats rows = normal(off_host() ? 30'000 : 1600, 100, 1);
  const MemoryOptions roomy{.gpu_bytes = least_gpu, .host_bytes = 800'000};
  Index index =
      Index::build(rows.slice(0, 1100).view(),
                   {.lists = 4, .device = device(), .quantize = Element::i8, .memory = roomy});
  Model model(100);
  model.put(rows, counted(0, rows.rows()));
  EXPECT_EQ(index.remove(counted(0, 20, 3)), model.remove(counted(0, 20, 3)));
  EXPECT_EQ(index.info().originals, Originals::device);
  index.add(rows.slice(1100, rows.rows() - 1100).view());
  EXPECT_EQ(index.info().originals, Originals::file);
  EXPECT_FALSE(index.info().streamed);
  const Floats queries = rows.slice(0, 20);
  EXPECT_TRUE(model.finds(index.search(queries.view(), {.probes = 4, .rerank = 200}), queries));
}

TEST_P(Memory, AFilteredSearchOfAMappedIndexWritesNoFile) {
  const Bytes rows = uniform(6000, 128, 1);
  const TemporaryFolder folder;
  const Index built = Index::build(rows.view(), {.lists = 4, .device = device()});
  built.save(folder / "index");
  const Index index = Index::open(
      folder / "index",
      {.device = device(), .memory = {.originals = Originals::file, .folder = "/no/such/folder"}});
  const SearchOptions options{.filter = Filter::of_ids(counted(0, 3000, 2))};
  const Bytes queries = rows.slice(0, 9);
  EXPECT_TRUE(same(index.search(queries.view(), options), built.search(queries.view(), options)));
}

TEST_P(Memory, ASourceGivesTheSameIndexAsMemoryDoes) {
  // Three blocks, of which only the last needs more than a byte for a value.
  Floats rows = as_floats(uniform(2200, 4096, 1, 4));
  const TemporaryFolder folder;
  const BuildOptions options{.lists = 3, .device = device()};
  for (const auto& [value, storage] : {std::pair(7.0F, Element::u8), {-7.0F, Element::f16}}) {
    rows.values.back() = value;
    Index::build(rows.view(), options).save(folder / "whole");
    const Index streamed = Index::build(source_of(rows), options);
    streamed.save(folder / "streamed");
    EXPECT_EQ(streamed.info().storage, storage);
    EXPECT_TRUE(contents_of(folder / "whole") == contents_of(folder / "streamed"));
  }
  EXPECT_TRUE(fails(ErrorCode::bad_value, "row 2199 holds -7", [&] {
    Index::build(source_of(rows), {.storage = Element::u8, .device = device()});
  }));
  rows.values.back() = INFINITY;
  EXPECT_TRUE(fails(ErrorCode::bad_value, "row 2199 holds inf",
                    [&] { Index::build(source_of(rows), options); }));
}

TEST_P(Memory, ASourceThatFailsAbandonsTheBuild) {
  for (const int fatal : {1, 5}) {
    int calls = 0;
    const RowSource failing{Element::u8, 3000, 16'000,
                            [&](std::int64_t /*first*/, std::int64_t count, void* to) {
                              if (++calls == fatal) throw std::range_error("the disk has gone");
                              std::fill_n(static_cast<char*>(to), count * 16'000, 1);
                            }};
    EXPECT_THROW(Index::build(failing, {.device = device()}), std::range_error);
  }
  EXPECT_TRUE(fails(ErrorCode::invalid_argument, "no read function",
                    [] { Index::build(RowSource{.dim = 1}); }));
}

TEST_P(Memory, AFolderThatCannotBeUsedIsNamed) {
  const Bytes rows = uniform(5000, 64, 1);
  EXPECT_TRUE(fails(ErrorCode::io, "/no/such/folder", [&] {
    Index::build(rows.view(),
                 {.device = device(),
                  .memory = {.originals = Originals::file, .folder = "/no/such/folder"}});
  }));
}

TEST_P(Memory, DamageToMappedRowsIsFoundWhenTheyAreRead) {
  const Floats rows = normal(3000, 64, 1);
  const TemporaryFolder folder;
  Index::build(rows.view(), {.device = device(), .quantize = Element::i8}).save(folder / "index");
  const std::int64_t start =
      engine::SectionFile(folder / "index",
                          std::array<std::string_view, 8>{"META", "FRAM", "SIZE", "RIDS", "ROWS",
                                                          "CODC", "DEEP", "CODE"})
          .entry("ROWS")
          .offset;
  std::string bytes = contents_of(folder / "index");
  bytes[start + 2999 * 256] ^= 1;
  write_file(folder / "index", bytes);

  Index index = Index::open(folder / "index", {.device = device(), .memory = {Originals::file}});
  EXPECT_EQ(index.fetch(Ids{0}), rows.slice(0, 1).values);
  const auto finds_damage = [](const std::function<void()>& work) {
    return fails(ErrorCode::corrupt_index, "ROWS section fails its checksum", work);
  };
  EXPECT_TRUE(finds_damage([&] { index.fetch(Ids{2999}); }));
  EXPECT_TRUE(finds_damage([&] { index.search(rows.slice(2999, 1).view()); }));
  EXPECT_TRUE(finds_damage([&] { index.search(rows.slice(0, 1).view(), {.recall = 1}); }));
  EXPECT_TRUE(finds_damage([&] { index.add(rows.slice(0, 1).view()); }));
  EXPECT_TRUE(finds_damage([&] { index.save(folder / "copy"); }));
  // This removal is done by the time that measuring recall again meets the damage.
  EXPECT_TRUE(warns_once("fails its checksum", [&] { index.remove(counted(0, 900)); }));
  EXPECT_EQ(index.size(), 2100);
}

}  // namespace
}  // namespace halfnn::testing
