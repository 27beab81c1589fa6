#include "text/records.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"

namespace halfnn::datasets {
namespace {

constexpr std::int64_t longest_record = std::int64_t{64} << 20;

}  // namespace

Place start_of_text(const File& file) {
  const std::string start = file.text_at(0, 64);
  if (start.find('\0') != start.npos) {
    refuse("{} is not UTF-8 text; if it is UTF-16, save it as CSV UTF-8", file.name());
  }
  return {start.starts_with("\xef\xbb\xbf") ? 3 : 0, 1};
}

Records::Records(const File& file, Place start)
    : file_(file), next_(start), buffer_offset_(start.offset) {
  csv_init(&parser_, 0);
  csv_set_blk_size(&parser_, 1 << 16);
}

bool Records::next(const Keep& keep) {
  for (;; next_ = second_line_) {
    place_ = next_;
    const auto line = read_line();
    if (!line) return false;
    line_ = *line;
    second_line_ = next_;
    // Not every # starts a comment, since a spreadsheet writes a failed cell as #N/A or #DIV/0!.
    const bool comment = line_ == "#" || line_.starts_with("# ");
    if (!comment && line_.find_first_not_of(" \t,;\"") != line_.npos) return true;
    // A lone quote opens a field that starts with a line break.
    if (!comment && std::ranges::count(line_, '"') % 2 != 0) return true;
    if (keep && keep()) return true;
  }
}

std::optional<std::string_view> Records::read_line() {
  if (next_.offset >= file_.size()) return std::nullopt;
  for (std::int64_t wanted = 1 << 16;; wanted *= 4) {
    const std::size_t at = next_.offset - buffer_offset_;
    const std::string_view rest = std::string_view(buffer_).substr(std::min(at, buffer_.size()));
    const std::string_view before_feed = rest.substr(0, rest.find('\n'));
    const std::size_t end = std::min(before_feed.find('\r'), before_feed.size());
    // A line's end counts once the byte after it is known, since CR LF is one end.
    if (end + 1 < rest.size() || next_.offset + std::ssize(rest) == file_.size()) {
      const std::int64_t length =
          static_cast<std::int64_t>(end) + (rest.substr(end, 2) == "\r\n" ? 2 : 1);
      next_ = {next_.offset + length, next_.line + 1};
      return rest.substr(0, end);
    }
    if (wanted > longest_record) {
      refuse("{}: line {} is longer than {} MiB; is the file text?", file_.name(), next_.line,
             longest_record >> 20);
    }
    buffer_offset_ = next_.offset;
    buffer_ = file_.text_at(buffer_offset_, wanted);
  }
}

Fields& Records::split(char delimiter) {
  start(delimiter, /*quoting=*/true);
  for (std::optional<std::string_view> line = line_; line && feed(*line) && feed("\n");
       line = read_line()) {
    if (ended_) return collect();
    if (delimiter == ' ' || next_.offset - place_.offset > longest_record) break;
  }
  return split_plainly(delimiter);
}

Fields& Records::split_plainly(char delimiter) {
  start(delimiter, /*quoting=*/false);
  feed(line_);
  csv_fini(&parser_, end_field, nullptr, this);
  return collect();
}

char Records::first_delimiter() {
  // Tabs at the end of a line are only padding.
  if (split('\t').size() > 1 && quoting_) return '\t';
  for (const char delimiter : {';', ','}) {
    split(delimiter);
    if (width() > 1 && quoting_) return delimiter;
  }
  return ' ';
}

void Records::start(char delimiter, bool quoting) {
  csv_set_opts(&parser_, 0);
  csv_fini(&parser_, nullptr, nullptr, nullptr);
  csv_set_opts(&parser_, CSV_EMPTY_IS_NULL | (quoting ? CSV_STRICT : 0));
  csv_set_delim(&parser_, delimiter);
  csv_set_quote(&parser_, quoting ? '"' : '\0');
  quoting_ = quoting;
  ended_ = false;
  next_ = second_line_;
  text_.clear();
  ends_.clear();
}

bool Records::feed(std::string_view text) {
  const auto end_record = [](int /*last*/, void* self) {
    static_cast<Records*>(self)->ended_ = true;
  };
  return csv_parse(&parser_, text.data(), text.size(), end_field, end_record, this) == text.size();
}

void Records::end_field(void* text, std::size_t size, void* self) {
  Records& records = *static_cast<Records*>(self);
  // A run of spaces is one delimiter.
  if (text == nullptr && csv_get_delim(&records.parser_) == ' ') return;
  if (text != nullptr) records.text_.append(static_cast<const char*>(text), size);
  records.ends_.push_back(records.text_.size());
}

Fields& Records::collect() {
  const auto pads = [](char letter) { return letter == ' ' || letter == '\t'; };
  fields_.resize(ends_.size());
  for (std::size_t i = 0, start = 0; i < ends_.size(); start = ends_[i++]) {
    std::string_view field(text_.data() + start, ends_[i] - start);
    while (!field.empty() && pads(field.front())) field.remove_prefix(1);
    while (!field.empty() && pads(field.back())) field.remove_suffix(1);
    fields_[i] = field;
  }
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
  return fields_;
}

}  // namespace halfnn::datasets
