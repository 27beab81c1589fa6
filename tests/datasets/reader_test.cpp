// Any run of rows, from any format, on any thread.
#include <fstream>
#include <halfnn/datasets.hpp>
#include <random>
#include <thread>

#include "support/files.hpp"

namespace halfnn::datasets {
namespace {

constexpr std::int64_t rows = 3000;
constexpr std::int64_t columns = 7;
constexpr std::array names = {"a.h5", "a.npy", "a.ivecs", "a.ibin", "a.csv", "a.tsv", "a.npz"};

std::vector<std::int32_t> expected(std::int64_t first, std::int64_t count) {
  std::vector<std::int32_t> values(count * columns);
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    values[i] = (first * columns + i) % (rows * columns);
  return values;
}

void write(const std::filesystem::path& path) {
  const auto writer = Writer::open({path, format_by_name(path)});
  const int matrix = writer->add("train", Type::i32, rows, columns);
  writer->write(matrix, expected(0, 1).data(), 1);
  writer->write(matrix, expected(1, rows - 1).data(), rows - 1);
  writer->close();
}

TEST(Readers, ThreadsShareReadersAndUseFilesOfTheirOwn) {
  const testing::TemporaryFolder folder;
  std::vector<std::string> paths;
  for (const char* name : names) write(paths.emplace_back(folder / name));
  const Reader shards(paths);
  ASSERT_EQ(shards.rows(), rows * std::ssize(names));

  std::vector<std::jthread> threads(8);
  for (std::size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::jthread([&, t] {
      std::mt19937 random(t);
      for (int turn = 0; turn < 25; ++turn) {
        const std::int64_t first = random() % (shards.rows() - 4000);
        const std::int64_t count = random() % 4000;
        EXPECT_EQ(shards.read<std::int32_t>(first, count), expected(first, count));

        const std::string own =
            folder / (std::to_string(t) + names[turn % 2 * turn % names.size()]);
        write(own);
        EXPECT_EQ(Reader(own).transposed().transposed().read<std::int32_t>(first % 2000, 999),
                  expected(first % 2000, 999));
      }
    });
  }
}

TEST(Readers, WordsAreTheLabelsOfTheirRows) {
  const testing::TemporaryFolder folder;
  const std::vector<std::string> paths = {folder / "a.vec", folder / "b.csv"};
  std::ofstream(paths[0]) << "3 2\n7 1 2\n\" 3 4\n. . . 5 6\n";
  std::ofstream(paths[1]) << "x,y,text\n7,8,\"a \"\"b\"\",\nc\"\n";
  const Reader reader(paths);
  EXPECT_EQ(reader.read<int>(0, 4), (std::vector{1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(reader.labels(0, 4), (std::vector<std::string>{"7", "\"", ". . .", "a \"b\",\nc"}));
  write(folder / "a.npy");
  EXPECT_TRUE(Reader(folder / "a.npy").labels(0, 1).empty());
}

TEST(Readers, PathsAreTheLabelsOfDatasetsForEachKey) {
  const testing::TemporaryFolder folder;
  const std::string path = folder / "a.h5";
  const auto writer = Writer::open({path});
  writer->write(writer->add("/b/v", Type::i32, 1, columns), expected(1, 1).data(), 1);
  writer->write(writer->add("/a/1.jpg/v", Type::i32, 1, columns), expected(0, 1).data(), 1);
  writer->close();
  const Reader reader(path + ":/*/v");
  EXPECT_EQ(reader.read<std::int32_t>(0, 2), expected(0, 2));
  EXPECT_EQ(reader.labels(0, 2), (std::vector<std::string>{"a/1.jpg", "b"}));
}

TEST(Readers, RowsPastTheEndAreRefused) {
  const testing::TemporaryFolder folder;
  write(folder / "a.npy");
  EXPECT_THROW(Reader(folder / "a.npy").read<float>(rows - 1, 2), Error);
}

}  // namespace
}  // namespace halfnn::datasets
