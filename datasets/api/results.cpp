#include "halfnn/datasets/results.hpp"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "base/fail.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "tables/module.hpp"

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
    if (keeps_distances(destination.format)) {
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

class FlatResults final : public RangeWriter {
 public:
  FlatResults(const Destination& destination, const std::string& metric)
      : writer_(Writer::open(destination)),
        ids_(writer_->add_growing("neighbors", Type::i64)),
        distances_(writer_->add_growing("distances", Type::f32)),
        offsets_(writer_->add_growing("offsets", Type::i64)) {
    if (!metric.empty()) writer_->set_metric(metric);
    writer_->write(offsets_, &written_, 1);
  }

  void write(const RangeHits& hits) override {
    std::vector<std::int64_t> ends(hits.offsets.begin() + 1, hits.offsets.end());
    for (std::int64_t& end : ends) end += written_;
    writer_->write(offsets_, ends.data(), std::ssize(ends));
    writer_->write(ids_, hits.ids.data(), std::ssize(hits.ids));
    writer_->write(distances_, hits.distances.data(), std::ssize(hits.distances));
    written_ += std::ssize(hits.ids);
  }

  void close() override { writer_->close(); }

 private:
  std::unique_ptr<Writer> writer_;
  int ids_;
  int distances_;
  int offsets_;
  std::int64_t written_ = 0;
};

std::vector<std::int64_t> even_offsets(std::int64_t hits, std::int64_t k) {
  std::vector<std::int64_t> offsets;
  for (std::int64_t offset = 0; offset <= hits; offset += k) offsets.push_back(offset);
  return offsets;
}

class LineResults final : public ResultWriter, public RangeWriter {
 public:
  /// `k` matters only when this object serves as a ResultWriter, and not as a RangeWriter.
  explicit LineResults(const Destination& destination, std::int64_t k = 1)
      : file_(destination.path, destination.name),
        k_(k),
        delimiter_(destination.format == Format::csv ? ',' : '\t') {}

  void write(std::span<const std::int64_t> ids, std::span<const float> distances) override {
    write({even_offsets(std::ssize(ids), k_), ids, distances});
  }

  void write(const RangeHits& hits) override {
    if (hits.offsets.size() > 1) append(result_lines(queries_, hits, delimiter_));
    queries_ += std::ssize(hits.offsets) - 1;
  }

  void close() override {
    if (queries_ == 0) append(result_lines(0, {}, delimiter_));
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

class TableResults final : public ResultWriter, public RangeWriter {
 public:
  /// `k` matters only when this object serves as a ResultWriter, and not as a RangeWriter.
  explicit TableResults(const Destination& destination, std::int64_t k = 1)
      : name_(destination.name), k_(k) {
    const ArrowModule& module = arrow_module(name_);
    naming_failure([&] { table_ = module.create(destination.path); });
  }

  void write(std::span<const std::int64_t> ids, std::span<const float> distances) override {
    write({even_offsets(std::ssize(ids), k_), ids, distances});
  }

  void write(const RangeHits& hits) override {
    std::vector<std::int64_t> queries;
    std::vector<std::int64_t> ranks;
    for (std::size_t q = 0; q + 1 < hits.offsets.size(); ++q, ++queries_) {
      for (std::int64_t rank = 0; rank < hits.offsets[q + 1] - hits.offsets[q]; ++rank) {
        queries.push_back(queries_);
        ranks.push_back(rank);
      }
    }
    naming_failure([&] { table_->write(queries, ranks, hits.ids, hits.distances); });
  }

  void close() override {
    naming_failure([&] { table_->close(); });
  }

 private:
  void naming_failure(const std::function<void()>& step) const try {
    step();
  } catch (const std::exception& error) {
    refuse("cannot write {}: {}", name_, error.what());
  }

  std::string name_;
  std::int64_t k_;
  std::unique_ptr<HitTable> table_;
  std::int64_t queries_ = 0;
};

Destination with_name(Destination destination) {
  if (destination.name.empty()) destination.name = destination.path.string();
  return destination;
}

}  // namespace

std::unique_ptr<ResultWriter> ResultWriter::open(const Destination& destination,
                                                 std::int64_t queries, std::int64_t k,
                                                 const std::string& metric) {
  const Destination named = with_name(destination);
  if (k < 1) refuse("{} would hold no neighbours", named.name);
  if (fixed_type(named.format).value_or(Type::i32) != Type::i32) {
    refuse(
        "{} cannot hold ids; write results as .h5, .npz, .parquet, .npy, .ivecs, .ibin, .csv or "
        ".tsv",
        named.name);
  }
  if (is_text(named.format)) return std::make_unique<LineResults>(named, k);
  if (named.format == Format::parquet) return std::make_unique<TableResults>(named, k);
  return std::make_unique<MatrixResults>(named, queries, k, metric);
}

void RangeWriter::check_format(Format format, const std::string& name) {
  if (keeps_distances(format) && !fixed_type(format)) return;
  refuse(
      "{} needs as many hits for every query; write range results as .h5, .npz, .parquet, .csv or "
      ".tsv",
      name);
}

std::unique_ptr<RangeWriter> RangeWriter::open(const Destination& destination,
                                               const std::string& metric) {
  const Destination named = with_name(destination);
  check_format(named.format, named.name);
  if (is_text(named.format)) return std::make_unique<LineResults>(named);
  if (named.format == Format::parquet) return std::make_unique<TableResults>(named);
  return std::make_unique<FlatResults>(named, metric);
}

std::string result_lines(std::int64_t first_query, std::int64_t k,
                         std::span<const std::int64_t> ids, std::span<const float> distances,
                         char delimiter) {
  if (k < 1) refuse("k is {}; results need at least one neighbour per query", k);
  return result_lines(first_query, {even_offsets(std::ssize(ids), k), ids, distances}, delimiter);
}

std::string result_lines(std::int64_t first_query, const RangeHits& hits, char delimiter) {
  fmt::memory_buffer text;
  if (first_query == 0) {
    fmt::format_to(fmt::appender(text), "{}\n", fmt::join(result_columns, {&delimiter, 1}));
  }
  for (std::int64_t q = 0; q + 1 < std::ssize(hits.offsets); ++q) {
    for (std::int64_t i = hits.offsets[q]; i < hits.offsets[q + 1]; ++i) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE("{}{}{}{}{}{}{}\n"), first_query + q,
                     delimiter, i - hits.offsets[q], delimiter, hits.ids[i], delimiter,
                     hits.distances[i]);
    }
  }
  return fmt::to_string(text);
}

}  // namespace halfnn::datasets
