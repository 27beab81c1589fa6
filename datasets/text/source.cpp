#include <cstring>

#include "base/fail.hpp"
#include "base/workers.hpp"
#include "text/dialect.hpp"
#include "text/survey.hpp"
#include "text/text.hpp"

namespace halfnn::datasets {
namespace {

class TextSource final : public Source {
 public:
  TextSource(std::shared_ptr<const File> file, Format own_format, const ReadOptions& options)
      : Source({}),
        file_(std::move(file)),
        dialect_(find_dialect(*file_, options)),
        role_(options.role),
        threads_(options.threads) {
    name = file_->name();
    format = own_format;
    header = dialect_.header;
    info.type = Type::f64;
    info.columns = dialect_.fields - dialect_.skipped_columns;
    if (dialect_.skipped_columns < 0 || info.columns < 1) {
      refuse("{} has {} columns, so {} cannot be skipped", name, dialect_.fields,
             dialect_.skipped_columns);
    }
    Survey survey = survey_rows(*file_, dialect_, options);
    info.rows = survey.rows;
    marks_ = std::move(survey.marks);
    rounded = std::move(survey.rounded);
    warnings = dialect_.warnings;
    warnings.insert(warnings.end(), survey.warnings.begin(), survey.warnings.end());
    if (dialect_.skipped_columns > 0 && !options.skip_columns) {
      warnings.push_back(fmt::format(
          "{}: left out the first column, which has no name, as row labels; {} 0 keeps it", name,
          flag_for("skip-columns", role_)));
    }
    if (info.rows == 0) return;
    std::vector<std::byte> first_row(row_bytes());
    parse_rows({0, 1, 0, info.columns}, first_row.data());
  }

  void read(const Window& window, std::byte* to) const override {
    share_rows(threads_, window.rows, row_bytes(), [&](std::int64_t first, std::int64_t last) {
      parse_rows({window.row + first, last - first, window.column, window.columns},
                 to + first * window.columns * sizeof(double));
    });
  }

 private:
  void parse_rows(const Window& window, std::byte* to) const {
    Lines lines(*file_, marks_[window.row / Survey::rows_per_mark]);
    const Lines::Keep keep = [&](std::string_view line) { return dialect_.is_row(line); };
    for (std::int64_t i = 0; i < window.row % Survey::rows_per_mark; ++i) lines.next(keep);
    Fields fields;
    for (std::int64_t row = 0; row < window.rows; ++row) {
      split(lines.next(keep).value_or(""), dialect_.delimiter, fields);
      if (std::ssize(fields) != dialect_.fields) refuse("{} changed while it was being read", name);
      for (std::int64_t i = 0; i < window.columns; ++i, to += sizeof(double)) {
        const std::int64_t field = dialect_.skipped_columns + window.column + i;
        const auto value = parse_number(fields[field], dialect_.delimiter);
        if (!value) {
          refuse("{}: line {}, column {} holds '{}', which is no number{}", name,
                 lines.place().line, field + 1, fields[field].substr(0, 40),
                 advice(fields[field], lines.place()));
        }
        std::memcpy(to, &*value, sizeof(double));
      }
    }
  }

  std::string advice(std::string_view field, Place place) const {
    if (field.starts_with('[')) return "; give each value of a list its own column, or save npy";
    if (parse_number(field, ';')) return "; a decimal comma needs semicolons between the fields";
    if (place.offset != marks_.front().offset) return "";
    return fmt::format("; give {} for leading labels, or {} for a header",
                       flag_for("skip-columns", role_), flag_for("header", role_));
  }

  std::shared_ptr<const File> file_;
  Dialect dialect_;
  Role role_;
  int threads_;
  std::vector<Place> marks_;
};

}  // namespace

SourcePointer open_text(std::shared_ptr<const File> file, Format format,
                        const ReadOptions& options) {
  return std::make_shared<TextSource>(std::move(file), format, options);
}

}  // namespace halfnn::datasets
