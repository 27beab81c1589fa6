#include "format/upkeep_sections.hpp"

#include <algorithm>
#include <cmath>

#include "recall/sample.hpp"

namespace halfnn::engine {
namespace {

/// The UPDT section.
struct Record {
  static constexpr std::uint32_t named_kind = 1;
  static constexpr std::uint32_t named_storage = 2;
  static constexpr std::uint32_t created = 4;
  static constexpr std::uint32_t probed = 8;

  std::uint32_t flags;
  std::int32_t named_lists;
  std::int64_t trained_rows;
  std::int64_t measured_rows;
  std::int64_t changed_rows;
};
static_assert(sizeof(Record) == 32);

/// The WORK section.
struct WorkRecord {
  double trained_work;
  std::int64_t untrained_rows;
};
static_assert(sizeof(WorkRecord) == 16);

Upkeep read_record(const SectionFile& file, Kind kind) {
  const Record record = file.read_all<Record>("UPDT", 1).front();
  const WorkRecord work =
      file.has("WORK") ? file.read_all<WorkRecord>("WORK", 1).front() : WorkRecord{};
  const auto within = [](std::int64_t value, std::int64_t most) {
    return value >= 0 && value <= most;
  };
  if (!within(record.named_lists, kind == Kind::exact ? 0 : max_lists) ||
      !within(record.trained_rows, max_rows) || !within(record.measured_rows, max_rows) ||
      !within(record.changed_rows, max_rows)) {
    file.fail_corrupt("its UPDT section is impossible");
  }
  if (!std::isfinite(work.trained_work) || work.trained_work < 0 ||
      !within(work.untrained_rows, max_rows)) {
    file.fail_corrupt("its WORK section is impossible");
  }
  return {(record.flags & Record::named_kind) != 0,
          (record.flags & Record::named_storage) != 0,
          record.named_lists,
          record.trained_rows,
          record.measured_rows,
          record.changed_rows,
          (record.flags & Record::created) != 0,
          work.trained_work,
          work.untrained_rows};
}

/// Returns how many values of `bytes` each are left in a section. It throws unless that is a whole
/// number from 1 to `calibration_queries`.
std::int64_t sample_size(const SectionFile& file, const SectionFile::Reader& reader,
                         std::int64_t bytes) {
  const std::int64_t count = reader.remaining() / bytes;
  if (count < 1 || count > calibration_queries || reader.remaining() % bytes != 0) {
    file.fail_corrupt("its sample of queries has an impossible size");
  }
  return count;
}

OwnedMatrix read_tuning(const SectionFile& file, Metric metric, int dim) {
  auto reader = file.section("TUNE");
  std::uint32_t code = 0;
  reader.read(std::span(&code, 1));
  if (code >= element_count) {
    file.fail_corrupt("its tuning queries have an unknown type");
  }
  const kernels::Element element = to_kernels(static_cast<Element>(code));
  OwnedMatrix queries(element, sample_size(file, reader, dim * size_of(element)), dim);
  reader.read(std::span(queries.row(0), reader.remaining()));
  try {
    require_values(metric, queries.matrix(), "tuning query", 1);
  } catch (const Error& error) {
    file.fail_corrupt(error.what());
  }
  return queries;
}

std::vector<std::int64_t> read_held_out(const SectionFile& file) {
  auto reader = file.section("HELD");
  std::vector<std::int64_t> ids(sample_size(file, reader, sizeof(std::int64_t)));
  reader.read(std::span(ids));
  if (std::ranges::min(ids) < 0) file.fail_corrupt("an id is negative");
  return ids;
}

}  // namespace

void write_upkeep(SectionWriter& file, const Snapshot& snapshot) {
  constexpr std::uint32_t optional = SectionEntry::optional;
  const Upkeep& upkeep = snapshot.upkeep;
  const CalibrationSample& sample = snapshot.recall.sample;
  const Record record{(upkeep.named_kind ? Record::named_kind : 0) |
                          (upkeep.named_storage ? Record::named_storage : 0) |
                          (upkeep.created ? Record::created : 0) |
                          (snapshot.resources->probed ? Record::probed : 0),
                      upkeep.named_lists, upkeep.trained_rows, upkeep.measured_rows,
                      std::min(upkeep.changed_rows, max_rows)};
  file.begin("UPDT", optional);
  file.write(std::span(&record, 1));
  const WorkRecord work{upkeep.trained_work, std::min(upkeep.untrained_rows, max_rows)};
  file.begin("WORK", optional);
  file.write(std::span(&work, 1));
  if (sample.tuning) {
    const kernels::Matrix& queries = sample.tuning->matrix();
    const auto code = static_cast<std::uint32_t>(to_public(queries.element));
    file.begin("TUNE", optional);
    file.write(std::span(&code, 1));
    file.write(std::span(queries.row(0), queries.row(queries.count)));
  }
  if (!sample.held_out.empty()) {
    file.begin("HELD", optional);
    file.write(std::span(sample.held_out));
  }
}

Upkeep read_upkeep(const SectionFile& file, Kind kind, std::int64_t rows) {
  if (file.has("UPDT")) return read_record(file, kind);
  return {.named_kind = true, .trained_rows = rows, .measured_rows = rows};
}

bool read_probed(const SectionFile& file) {
  return file.has("UPDT") && (file.read_all<Record>("UPDT", 1).front().flags & Record::probed) != 0;
}

CalibrationSample read_sample(const SectionFile& file, Metric metric, int dim) {
  CalibrationSample sample;
  if (file.has("TUNE"))
    sample.tuning = std::make_shared<const OwnedMatrix>(read_tuning(file, metric, dim));
  if (file.has("HELD")) sample.held_out = read_held_out(file);
  if (sample.tuning && !sample.held_out.empty() &&
      std::ssize(sample.held_out) != sample.tuning->matrix().count) {
    file.fail_corrupt("its tuning queries and their ids differ in number");
  }
  return sample;
}

}  // namespace halfnn::engine
