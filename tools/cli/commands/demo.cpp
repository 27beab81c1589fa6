// halfnn demo
#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <halfnn/datasets/clustered.hpp>
#include <nlohmann/json.hpp>
#include <system_error>

#include "cli/commands/commands.hpp"
#include "frontend/common/console.hpp"
#include "frontend/files/outputs.hpp"

namespace halfnn::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t row_count = 100'000;
constexpr std::int64_t query_count = 10'000;
constexpr std::int64_t demo_dim = 128;
constexpr std::int64_t neighbors = 10;

/// The folder that the user named, or a temporary folder that the destructor removes.
class Folder {
 public:
  explicit Folder(const std::string& keep) : path_(keep), temporary_(keep.empty()) {
    if (!temporary_) {
      fs::create_directories(path_);
      return;
    }
    std::string name = fs::temp_directory_path() / "halfnn-demo-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), "cannot make " + name);
    }
    path_ = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    if (temporary_) fs::remove_all(path_, ignored);
  }

  std::string file(const std::string& name) const { return path_ / name; }

 private:
  fs::path path_;
  bool temporary_;
};

template <class T>
void write_matrix(datasets::Writer& writer, const std::string& name, std::span<const T> values,
                  std::int64_t columns) {
  const std::int64_t rows = std::ssize(values) / columns;
  writer.write(writer.add(name, datasets::type_of<T>(), rows, columns), values.data(), rows);
}

/// Writes a file in the ann-benchmarks layout. Returns the exact index that found its ground truth.
Index write_dataset(const std::string& path, const Common& common) {
  const std::vector<std::uint8_t> all =
      datasets::clustered_rows(row_count + query_count, demo_dim, 1);
  const auto rows = std::span(all).first(row_count * demo_dim);
  const auto queries = std::span(all).last(query_count * demo_dim);
  Index exact =
      Index::build(view(rows, demo_dim),
                   {.kind = Kind::exact, .device = common.device, .threads = common.threads});
  const Neighbors truth = exact.search(view(queries, demo_dim), {.k = neighbors});

  Output output(path, datasets::Format::hdf5);
  const auto writer = datasets::Writer::open(output.destination());
  writer->set_metric("euclidean");
  write_matrix(*writer, "train", rows, demo_dim);
  write_matrix(*writer, "test", queries, demo_dim);
  write_matrix(*writer, "neighbors", std::span(truth.ids), neighbors);
  write_matrix(*writer, "distances", std::span(truth.distances), neighbors);
  writer->close();
  output.commit();
  return exact;
}

}  // namespace

Json run(const DemoCommand& command, const Common& common) {
  const InterruptGuard guard;
  const Folder folder(command.keep);
  const std::string data = folder.file("demo.h5");
  const std::string index = folder.file("demo.hnn");

  log_info(fmt::format("making demo.h5: {} clustered uint8 rows x {}, and {} queries",
                       count_text(row_count), demo_dim, count_text(query_count)));
  // The device keeps its scratch memory while any index lives, so holding this index makes the
  // timed search a warm one.
  const Index exact = write_dataset(data, common);
  set_log_handler([](LogLevel /*level*/, std::string_view message) { log_debug(message); });

  log_info("halfnn build demo.h5 -o demo.hnn");
  const Recipe recipe{.data = {data}};
  const Json built = run(BuildCommand{recipe, index}, common);
  log_info("halfnn search demo.hnn demo.h5 -k 10 -o demo-results.h5 --truth demo.h5");
  SearchCommand search{.files = {index, data}};
  search.output = folder.file("demo-results.h5");
  search.truth.file = data;
  const Json searched = run(search, common);

  if (!common.json) {
    print(fmt::format(
        "recall@{} {:.4f} at {} queries/s on {}\n", neighbors, searched.at("recall").get<double>(),
        rate_text(searched.at("queries_per_second")), searched.at("device").get<std::string>()));
  }
  return {{"build", built}, {"search", searched}};
}

}  // namespace halfnn::cli
