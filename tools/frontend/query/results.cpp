#include "frontend/query/results.hpp"

#include <nlohmann/json.hpp>

#include "frontend/common/console.hpp"
#include "frontend/files/outputs.hpp"

namespace halfnn::cli {
namespace {

void write(datasets::ResultWriter& writer, const Batch& batch) {
  writer.write(batch.ids(), batch.distances());
}

void write(datasets::RangeWriter& writer, const Batch& batch) { writer.write(batch.in_range()); }

template <class Writer>
class FileResults final : public Results {
 public:
  template <class... Arguments>
  FileResults(const std::string& output, datasets::Format format, const Arguments&... arguments)
      : output_(output, format), writer_(Writer::open(output_.destination(), arguments...)) {}

  void add(const Batch& batch) override { write(*writer_, batch); }

  void finish(Json& summary) override {
    writer_->close();
    output_.commit();
    summary["output"] = output_.destination().name;
  }

 private:
  Output output_;
  std::unique_ptr<Writer> writer_;
};

class TextResults final : public Results {
 public:
  TextResults(std::int64_t queries, std::int64_t k) : queries_(queries), k_(k) {}

  void add(const Batch& batch) override {
    print(k_ == 0
              ? datasets::result_lines(batch.first(), batch.in_range(), '\t')
              : datasets::result_lines(batch.first(), k_, batch.ids(), batch.distances(), '\t'));
  }

  void finish(Json& /*summary*/) override {
    if (queries_ == 0) print(datasets::result_lines(0, {}, '\t'));
  }

 private:
  std::int64_t queries_;
  std::int64_t k_;
};

class JsonResults final : public Results {
 public:
  explicit JsonResults(std::int64_t k) : k_(k) {}

  void add(const Batch& batch) override {
    if (k_ == 0) return add_flat(batch.in_range());
    for (std::int64_t i = 0; i < std::ssize(batch.ids()); i += k_) {
      ids_.push_back(batch.ids().subspan(i, k_));
      distances_.push_back(batch.distances().subspan(i, k_));
    }
  }

  void finish(Json& summary) override {
    summary["neighbors"] = std::move(ids_);
    summary["distances"] = std::move(distances_);
    if (k_ == 0) summary["offsets"] = offsets_;
  }

 private:
  void add_flat(const datasets::RangeHits& hits) {
    const std::int64_t before = offsets_.back();
    for (const std::int64_t end : hits.offsets.subspan(1)) offsets_.push_back(before + end);
    for (const std::int64_t id : hits.ids) ids_.push_back(id);
    for (const float distance : hits.distances) distances_.push_back(distance);
  }

  std::int64_t k_;
  Json ids_ = Json::array();
  Json distances_ = Json::array();
  std::vector<std::int64_t> offsets_{0};
};

}  // namespace

std::unique_ptr<Results> open_results(const std::string& output, const Common& common,
                                      std::int64_t queries, std::int64_t k, Metric metric) {
  if (!output.empty()) {
    const datasets::Format format = datasets::format_by_name(output, common.files.format);
    const std::string name(name_of(metric));
    if (k == 0) return std::make_unique<FileResults<datasets::RangeWriter>>(output, format, name);
    return std::make_unique<FileResults<datasets::ResultWriter>>(output, format, queries, k, name);
  }
  if (common.json) return std::make_unique<JsonResults>(k);
  return std::make_unique<TextResults>(queries, k);
}

}  // namespace halfnn::cli
