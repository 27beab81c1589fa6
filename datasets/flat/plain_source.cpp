// Reads rows that lie one after another in a file.
#include <bit>
#include <cstring>

#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "base/workers.hpp"
#include "flat/flat.hpp"

namespace halfnn::datasets {
namespace {

static_assert(std::endian::native == std::endian::little);

class PlainSource final : public Source {
 public:
  PlainSource(std::shared_ptr<const File> file, Description description, Placement placement,
              int threads)
      : Source(std::move(description)),
        file_(std::move(file)),
        placement_(placement),
        threads_(threads),
        prefix_(placement.row_widths ? sizeof(std::int32_t) : 0) {}

  void read(const Window& window, std::byte* to) const override {
    const std::int64_t bytes = window.columns * size_of(info.type);
    share_rows(threads_, window.rows, bytes, [&](std::int64_t first, std::int64_t last) {
      const Window part{window.row + first, last - first, window.column, window.columns};
      const std::span own(to + first * bytes, part.rows * bytes);
      if (bytes == stride()) {
        file_->read_at(start_of(part.row), own);
      } else if (prefix_ == 0 && stride() - bytes > 4096) {
        read_pieces(part, bytes, own);
      } else {
        cut_from_rows(part, bytes, own);
      }
      if (placement_.big_endian) swap_bytes(own, info.type);
    });
  }

 private:
  std::int64_t stride() const { return prefix_ + row_bytes(); }
  std::int64_t start_of(std::int64_t row) const { return placement_.offset + row * stride(); }

  void read_pieces(const Window& part, std::int64_t bytes, std::span<std::byte> to) const {
    for (std::int64_t i = 0; i < part.rows; ++i) {
      file_->read_at(start_of(part.row + i) + part.column * size_of(info.type),
                     to.subspan(i * bytes, bytes));
    }
  }

  void cut_from_rows(const Window& part, std::int64_t bytes, std::span<std::byte> to) const {
    const std::int64_t together = std::max<std::int64_t>(1, (1 << 18) / stride());
    std::vector<std::byte> rows;
    for (std::int64_t i = 0; i < part.rows; ++i) {
      if (i % together == 0) {
        rows.resize(std::min(together, part.rows - i) * stride());
        file_->read_at(start_of(part.row + i), rows);
      }
      const std::byte* row = &rows[i % together * stride()];
      if (prefix_ != 0) require_width(row, part.row + i);
      std::memcpy(&to[i * bytes], row + prefix_ + part.column * size_of(info.type), bytes);
    }
  }

  void require_width(const std::byte* row, std::int64_t number) const {
    std::int32_t width = 0;
    std::memcpy(&width, row, sizeof width);
    if (width == info.columns) return;
    refuse("{}: row {} claims {} values, but row 0 has {}; the rows are ragged, or not {}", name,
           number, width, info.columns, name_of(info.type));
  }

  std::shared_ptr<const File> file_;
  Placement placement_;
  int threads_;
  std::int64_t prefix_;
};

}  // namespace

SourcePointer make_plain_source(std::shared_ptr<const File> file, Description description,
                                Placement placement, int threads) {
  return std::make_shared<PlainSource>(std::move(file), std::move(description), placement, threads);
}

}  // namespace halfnn::datasets
