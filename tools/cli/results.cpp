#include "results.hpp"

#include <filesystem>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "console.hpp"
#include "datasets/writer.hpp"

namespace halfnn::cli {
namespace {

class FileResults final : public Results {
 public:
  FileResults(const std::string& output, std::int64_t queries, std::int64_t k, Metric metric)
      : output_(output), file_(output), writer_(file_.temporary_path(), output) {
    writer_.set_metric(std::string(name_of(metric)));
    writer_.create<std::int64_t>("neighbors", queries, k);
    writer_.create<float>("distances", queries, k);
  }

  void add(std::int64_t first, std::span<const std::int64_t> ids,
           std::span<const float> distances) override {
    writer_.write("neighbors", first, ids);
    writer_.write("distances", first, distances);
  }

  void finish(Json& summary) override {
    writer_.close();
    file_.commit();
    summary["output"] = output_;
  }

 private:
  std::string output_;
  OutputFile file_;
  datasets::Writer writer_;
};

class TextResults final : public Results {
 public:
  explicit TextResults(std::int64_t k) : k_(k) {}

  void add(std::int64_t first, std::span<const std::int64_t> ids,
           std::span<const float> distances) override {
    for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
      fmt::format_to(std::back_inserter(text_), "{}\t{}\t{}\t{}\n", first + i / k_, i % k_, ids[i],
                     distances[i]);
    }
    print(std::exchange(text_, {}));
  }

  void finish(Json& /*summary*/) override { print(text_); }

 private:
  std::int64_t k_;
  std::string text_ = "query\trank\tid\tdistance\n";
};

class JsonResults final : public Results {
 public:
  explicit JsonResults(std::int64_t k) : k_(k) {}

  void add(std::int64_t /*first*/, std::span<const std::int64_t> ids,
           std::span<const float> distances) override {
    for (std::int64_t i = 0; i < std::ssize(ids); i += k_) {
      ids_.push_back(ids.subspan(i, k_));
      distances_.push_back(distances.subspan(i, k_));
    }
  }

  void finish(Json& summary) override {
    summary["neighbors"] = std::move(ids_);
    summary["distances"] = std::move(distances_);
  }

 private:
  std::int64_t k_;
  Json ids_ = Json::array();
  Json distances_ = Json::array();
};

}  // namespace

void require_hdf5_name(const std::string& output) {
  std::string extension = std::filesystem::path(output).extension().string();
  for (char& letter : extension) letter = std::tolower(letter, std::locale::classic());
  if (extension == ".h5" || extension == ".hdf5" || extension == ".hdf") return;
  throw std::runtime_error(
      output +
      ": results are written as HDF5, so name a .h5 or .hdf5 file; without -o they go to "
      "stdout as text");
}

std::unique_ptr<Results> open_results(const std::string& output, bool json, std::int64_t queries,
                                      std::int64_t k, Metric metric) {
  if (!output.empty()) return std::make_unique<FileResults>(output, queries, k, metric);
  if (json) return std::make_unique<JsonResults>(k);
  return std::make_unique<TextResults>(k);
}

}  // namespace halfnn::cli
