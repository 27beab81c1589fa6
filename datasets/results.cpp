#include "halfnn/datasets/results.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <vector>

#include "fail.hpp"
#include "file.hpp"
#include "numbers.hpp"

namespace halfnn::datasets {
namespace {

class MatrixResults final : public ResultWriter {
 public:
  MatrixResults(const Destination& destination, std::int64_t queries, std::int64_t k,
                const std::string& metric)
      : name_(destination.name),
        k_(k),
        id_type_(fixed_type(destination.format).value_or(Type::i64)),
        squares_(destination.format == Format::ibin && metric == "euclidean"),
        writer_(Writer::open(destination)),
        ids_(writer_->add("neighbors", id_type_, queries, k)) {
    if (!metric.empty()) writer_->set_metric(metric);
    if (destination.format == Format::hdf5 || destination.format == Format::ibin) {
      distances_ = writer_->add("distances", Type::f32, queries, k);
    }
  }

  void write(std::span<const std::int64_t> ids, std::span<const float> distances) override {
    const std::int64_t queries = std::ssize(ids) / k_;
    std::vector<std::int32_t> narrow(id_type_ == Type::i32 ? ids.size() : 0);
    if (const auto at =
            convert({std::as_bytes(ids).data(), Type::i64, std::ssize(narrow)}, Type::i32,
                    reinterpret_cast<std::byte*>(narrow.data()), Loss::none)) {
      refuse("{} cannot hold the id {}; write HDF5 or npy", name_, ids[*at]);
    }
    writer_->write(ids_, narrow.empty() ? static_cast<const void*>(ids.data()) : narrow.data(),
                   queries);
    if (!distances_) return;
    std::vector<float> squared(squares_ ? distances.size() : 0);
    for (std::size_t i = 0; i < squared.size(); ++i) squared[i] = distances[i] * distances[i];
    writer_->write(*distances_, squares_ ? squared.data() : distances.data(), queries);
  }

  void close() override { writer_->close(); }

 private:
  std::string name_;
  std::int64_t k_;
  Type id_type_;
  bool squares_;
  std::unique_ptr<Writer> writer_;
  int ids_;
  std::optional<int> distances_;
};

class LineResults final : public ResultWriter {
 public:
  LineResults(const Destination& destination, std::int64_t k)
      : file_(destination.path, destination.name),
        k_(k),
        delimiter_(destination.format == Format::csv ? ',' : '\t') {}

  void write(std::span<const std::int64_t> ids, std::span<const float> distances) override {
    if (!ids.empty()) append(result_lines(queries_, k_, ids, distances, delimiter_));
    queries_ += std::ssize(ids) / k_;
  }

  void close() override {
    if (queries_ == 0) append(result_lines(0, k_, {}, {}, delimiter_));
    file_.close();
  }

 private:
  void append(const std::string& text) {
    file_.write_at(std::exchange(end_, end_ + std::ssize(text)), std::as_bytes(std::span(text)));
  }

  File file_;
  std::int64_t k_;
  char delimiter_;
  std::int64_t queries_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace

std::unique_ptr<ResultWriter> ResultWriter::open(const Destination& destination,
                                                 std::int64_t queries, std::int64_t k,
                                                 const std::string& metric) {
  Destination named = destination;
  if (named.name.empty()) named.name = named.path.string();
  if (k < 1) refuse("{} would hold no neighbours", named.name);
  if (fixed_type(named.format).value_or(Type::i32) != Type::i32) {
    refuse("{} cannot hold ids; write results as .h5, .npy, .ivecs, .ibin, .csv or .tsv",
           named.name);
  }
  if (named.format == Format::csv || named.format == Format::tsv) {
    return std::make_unique<LineResults>(named, k);
  }
  return std::make_unique<MatrixResults>(named, queries, k, metric);
}

std::string result_lines(std::int64_t first_query, std::int64_t k,
                         std::span<const std::int64_t> ids, std::span<const float> distances,
                         char delimiter) {
  fmt::memory_buffer text;
  if (first_query == 0)
    fmt::format_to(fmt::appender(text), "query{0}rank{0}id{0}distance\n", delimiter);
  for (std::int64_t i = 0; i < std::ssize(ids); ++i) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE("{}{}{}{}{}{}{}\n"), first_query + i / k,
                   delimiter, i % k, delimiter, ids[i], delimiter, distances[i]);
  }
  return fmt::to_string(text);
}

}  // namespace halfnn::datasets
