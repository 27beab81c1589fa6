#include "base/fail.hpp"
#include "base/numbers.hpp"
#include "text/text.hpp"

namespace halfnn::datasets {
namespace {

class TextWriter final : public Writer {
 public:
  explicit TextWriter(const Destination& destination)
      : file_(destination.path, destination.name),
        delimiter_(destination.format == Format::csv ? ',' : '\t') {}

  int add(const std::string& /*dataset*/, Type type, std::int64_t /*rows*/,
          std::int64_t columns) override {
    if (std::exchange(columns_, columns) != 0) refuse("{} takes only one matrix", file_.name());
    type_ = type;
    return 0;
  }

  void write(int /*matrix*/, const void* values, std::int64_t count) override {
    std::string text;
    for (std::int64_t i = 0; i < count * columns_; ++i) {
      append_text(text, static_cast<const std::byte*>(values) + i * size_of(type_), type_);
      text += (i + 1) % columns_ == 0 ? '\n' : delimiter_;
    }
    // A first row of 0, 1, 2 would be read back as a header, so its 0 is written as 0.0.
    if (end_ == 0 && text.starts_with(fmt::format("0{0}1{0}2", delimiter_))) text.insert(1, ".0");
    file_.write_at(end_, std::as_bytes(std::span(text)));
    end_ += std::ssize(text);
  }

  void close() override { file_.close(); }

 private:
  File file_;
  char delimiter_;
  Type type_ = Type::f32;
  std::int64_t columns_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace

std::unique_ptr<Writer> make_text_writer(const Destination& destination) {
  return std::make_unique<TextWriter>(destination);
}

}  // namespace halfnn::datasets
