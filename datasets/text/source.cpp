#include <cstring>

#include "dialect.hpp"
#include "fail.hpp"
#include "text.hpp"
#include "workers.hpp"

namespace halfnn::datasets {
namespace {

/// The place of one row in this many is kept.
constexpr std::int64_t rows_per_mark = 1024;

class TextSource final : public Source {
 public:
  TextSource(std::shared_ptr<const File> file, Format own_format, const ReadOptions& options)
      : Source({}),
        file_(std::move(file)),
        dialect_(find_dialect(*file_, options)),
        threads_(options.threads) {
    name = file_->name();
    format = own_format;
    header = dialect_.header;
    info.type = Type::f64;
    fields_ = std::ssize(header);
    if (dialect_.first_row) survey(*dialect_.first_row);
    info.columns = fields_ - dialect_.skipped_columns;
    if (dialect_.skipped_columns < 0 || info.columns < 1) {
      refuse("{} has {} columns, so {} cannot be skipped", name, fields_, dialect_.skipped_columns);
    }
    if (dialect_.skipped_columns > 0 && !options.skip_columns) {
      warnings.push_back(name +
                         ": left out the first column, which has no name, as row labels; "
                         "--skip-columns 0 keeps it");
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
  void survey(Place start) {
    Lines lines(*file_, start);
    std::vector<std::string_view> fields;
    char decimal_mark = 0;
    while (const auto line = lines.next()) {
      split(*line, dialect_.delimiter, fields);
      if (info.rows == 0) fields_ = std::ssize(fields);
      if (info.rows++ % rows_per_mark == 0) marks_.push_back(lines.place());
      require_width(fields.size(), lines);
      if (dialect_.delimiter == ';') require_one_mark(fields, decimal_mark, lines);
    }
  }

  /// Beside decimal commas, 3.000 would mean three thousand.
  void require_one_mark(const std::vector<std::string_view>& fields, char& mark,
                        const Lines& lines) const {
    for (std::size_t i = dialect_.skipped_columns; i < fields.size(); ++i) {
      const std::size_t at = fields[i].find_first_of(".,");
      if (at == std::string_view::npos) continue;
      if (mark == 0) mark = fields[i][at];
      if (mark == fields[i][at]) continue;
      refuse(
          "{}: line {} holds '{}', but '{}' is the decimal mark before it; write all numbers one "
          "way, with no separator of thousands",
          name, lines.place().line, fields[i].substr(0, 40), mark);
    }
  }

  void require_width(std::int64_t fields, const Lines& lines) const {
    if (fields == fields_) return;
    refuse("{}: line {} has {} values, but line {} has {}; the rows are ragged", name,
           lines.place().line, fields, marks_.front().line, fields_);
  }

  void parse_rows(const Window& window, std::byte* to) const {
    Lines lines(*file_, marks_[window.row / rows_per_mark]);
    for (std::int64_t i = 0; i < window.row % rows_per_mark; ++i) lines.next();
    std::vector<std::string_view> fields;
    for (std::int64_t row = 0; row < window.rows; ++row) {
      split(lines.next().value_or(""), dialect_.delimiter, fields);
      require_width(fields.size(), lines);
      for (std::int64_t i = 0; i < window.columns; ++i, to += sizeof(double)) {
        const std::int64_t field = dialect_.skipped_columns + window.column + i;
        const auto value = parse_number(fields[field], dialect_.delimiter);
        if (!value) refuse_field(fields[field], field, lines.place());
        std::memcpy(to, &*value, sizeof(double));
      }
    }
  }

  [[noreturn]] void refuse_field(std::string_view text, std::int64_t field, Place place) const {
    const bool first = place.offset == marks_.front().offset;
    refuse("{}: line {}, column {} holds '{}', which is no number{}", name, place.line, field + 1,
           text.substr(0, 40),
           first ? "; give --skip-columns for leading labels, or --header for a header" : "");
  }

  std::shared_ptr<const File> file_;
  Dialect dialect_;
  int threads_;
  std::int64_t fields_ = 0;
  std::vector<Place> marks_;
};

}  // namespace

SourcePointer open_text(std::shared_ptr<const File> file, Format format,
                        const ReadOptions& options) {
  return std::make_shared<TextSource>(std::move(file), format, options);
}

}  // namespace halfnn::datasets
