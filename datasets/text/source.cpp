#include <cstring>

#include "base/columns.hpp"
#include "base/fail.hpp"
#include "base/workers.hpp"
#include "halfnn/datasets/results.hpp"
#include "text/cells.hpp"
#include "text/survey.hpp"
#include "text/text.hpp"

namespace halfnn::datasets {
namespace {

class TextSource final : public Source {
 public:
  TextSource(std::shared_ptr<const File> file, Format own_format, std::string_view picked,
             const ReadOptions& options)
      : Source({}), file_(std::move(file)), role_(options.role), threads_(options.threads) {
    name = file_->name();
    format = own_format;
    info.type = Type::f64;
    layout_ = find_layout(*file_, picked, options, *this);
    // Ground truth and results hold ids, and the nearest neighbour of each row may be that row.
    const bool doubt_columns = !columns_are_settled(picked, options) && role_ != Role::truth &&
                               !std::ranges::equal(header, result_columns);
    marks_ = survey_rows(*file_, layout_, role_, doubt_columns, *this);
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

  std::vector<std::string> labels(std::int64_t first, std::int64_t count) const override {
    std::vector<std::string> found;
    if (!layout_.label) return found;
    for_each_row(first, count, [&](const Fields& fields, Place /*place*/) {
      found.emplace_back(fields[*layout_.label]);
    });
    return found;
  }

 private:
  template <class Use>
  void for_each_row(std::int64_t first, std::int64_t count, const Use& use) const {
    Records records(*file_, marks_[first / rows_per_mark]);
    const Records::Keep keep = [&] { return layout_.is_row(records); };
    std::string phrase;
    for (std::int64_t row = -(first % rows_per_mark); row < count; ++row) {
      if (!records.next(keep)) refuse("{} changed while it was being read", name);
      if (row < 0 && records.line().find('"') == std::string::npos) continue;
      const Fields& fields = layout_.split_row(records, phrase);
      if (row >= 0) use(fields, records.place());
    }
  }

  void parse_rows(const Window& window, std::byte* to) const {
    Fields items;
    for_each_row(window.row, window.rows, [&](const Fields& fields, Place place) {
      if (layout_.lists) require_list(fields[layout_.vectors.front()], place, items);
      for (std::int64_t i = window.column; i < window.column + window.columns; ++i) {
        const std::size_t column = layout_.vectors[layout_.lists ? 0 : i];
        const std::string_view text = layout_.lists ? items[i] : fields[column];
        const auto value = parse_number(text, layout_.delimiter);
        if (!value) {
          refuse("{}: line {}, column {} holds '{}', which is no number{}", name, place.line,
                 column + 1, text.substr(0, 40), advice(text, place));
        }
        std::memcpy(to, &*value, sizeof(double));
        to += sizeof(double);
      }
    });
  }

  void require_list(std::string_view field, Place place, Fields& items) const {
    if (!parse_list(field, items))
      refuse("{}: line {} holds '{}', which is no list", name, place.line, field.substr(0, 40));
    if (std::ssize(items) == info.columns) return;
    refuse("{}: line {} has a list of {} values, but line {} has {}; the rows are ragged", name,
           place.line, items.size(), marks_.front().line, info.columns);
  }

  std::string advice(std::string_view field, Place place) const {
    if (field == "...") return "; numpy left values out when it printed the list, so save tolist()";
    if (parse_number(field, ';')) return "; a decimal comma needs semicolons between the fields";
    if (place.offset != marks_.front().offset || layout_.lists) return "";
    return fmt::format("; give {} or {} for labels, or {} for a header",
                       flag_for("skip-columns", role_), flag_for("columns", role_),
                       flag_for("header", role_));
  }

  std::shared_ptr<const File> file_;
  TextLayout layout_;
  Role role_;
  int threads_;
  std::vector<Place> marks_;
};

}  // namespace

SourcePointer open_text(std::shared_ptr<const File> file, Format format, std::string_view picked,
                        const ReadOptions& options) {
  return std::make_shared<TextSource>(std::move(file), format, picked, options);
}

}  // namespace halfnn::datasets
