// What lists hold for each row, and how that lies in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "model/codec.hpp"

namespace halfnn::engine {

/// Says whether lists hold plain rows or codes, and keeps alive the tables that they need.
class Layout {
 public:
  Layout(Frame frame, kernels::Element element) : frame_(std::move(frame)), encoding_(element) {}
  Layout(Frame frame, std::shared_ptr<const Codec> codec)
      : frame_(std::move(frame)), encoding_(codec->encoding()), codec_(std::move(codec)) {}

  const Frame& frame() const { return frame_; }

  /// Null for plain rows.
  const Codec* codec() const { return codec_.get(); }

  kernels::Element decoded_element() const { return encoding_.decoded_element(); }

  /// Lists of this layout for a device, with no table yet.
  kernels::Lists shape() const {
    return {.dim = frame_.dim(), .frame = frame_.view(), .encoding = encoding_};
  }

 private:
  Frame frame_;
  kernels::Encoding encoding_;
  std::shared_ptr<const Codec> codec_;
};

/// For one row, with its id and terms.
std::int64_t entry_bytes(const kernels::Lists& shape);

/// Gives the lists their arrays in one block, by their capacities: all their rows together, all
/// their ids together, and so on.
void lay_out(const kernels::Lists& shape, std::span<kernels::List* const> lists, std::byte* block);

/// Sets all that `view` says of its table, which is a copy of `lists` at `table`.
void describe_table(kernels::Lists& view, std::span<const kernels::List> lists,
                    const std::byte* table);

}  // namespace halfnn::engine
