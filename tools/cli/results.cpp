#include "results.hpp"

#include <nlohmann/json.hpp>

#include "console.hpp"
#include "outputs.hpp"

namespace halfnn::cli {
namespace {

class FileResults final : public Results {
 public:
  FileResults(const std::string& output, datasets::Format format, std::int64_t queries,
              std::int64_t k, Metric metric)
      : output_(output, format),
        writer_(datasets::ResultWriter::open(output_.destination(), queries, k,
                                             std::string(name_of(metric)))) {}

  void add(std::int64_t /*first*/, std::span<const std::int64_t> ids,
           std::span<const float> distances) override {
    writer_->write(ids, distances);
  }

  void finish(Json& summary) override {
    writer_->close();
    output_.commit();
    summary["output"] = output_.destination().name;
  }

 private:
  Output output_;
  std::unique_ptr<datasets::ResultWriter> writer_;
};

class TextResults final : public Results {
 public:
  TextResults(std::int64_t queries, std::int64_t k) : queries_(queries), k_(k) {}

  void add(std::int64_t first, std::span<const std::int64_t> ids,
           std::span<const float> distances) override {
    print(datasets::result_lines(first, k_, ids, distances, '\t'));
  }

  void finish(Json& /*summary*/) override {
    if (queries_ == 0) add(0, {}, {});
  }

 private:
  std::int64_t queries_;
  std::int64_t k_;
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

std::unique_ptr<Results> open_results(const std::string& output, const Common& common,
                                      std::int64_t queries, std::int64_t k, Metric metric) {
  if (!output.empty()) {
    const datasets::Format format = datasets::format_by_name(output, common.files.format);
    return std::make_unique<FileResults>(output, format, queries, k, metric);
  }
  if (common.json) return std::make_unique<JsonResults>(k);
  return std::make_unique<TextResults>(queries, k);
}

}  // namespace halfnn::cli
