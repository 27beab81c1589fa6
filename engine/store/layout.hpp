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

  /// The codec, or null if the lists hold plain rows.
  const Codec* codec() const { return codec_.get(); }

  /// The parameters of the lists' bit codes, or null if they hold something else.
  const BitParameters* bits() const {
    return codec_ ? std::get_if<BitParameters>(&codec_->parameters()) : nullptr;
  }

  /// The number of entries that each row has in the lists.
  int copies() const { return bits() != nullptr ? bits()->copies() : 1; }

  kernels::Element decoded_element() const { return encoding_.decoded_element(); }

  /// Describes lists of this layout as they would lie on a device. The result has no table yet.
  kernels::Lists shape() const {
    return {.dim = frame_.dim(), .frame = frame_.view(), .encoding = encoding_};
  }

 private:
  Frame frame_;
  kernels::Encoding encoding_;
  std::shared_ptr<const Codec> codec_;
};

/// The bytes that one row takes in these lists, with its id and terms.
std::int64_t entry_bytes(const kernels::Lists& shape);

/// Points the lists' arrays into `block`, giving each list room for its capacity. The block holds
/// the rows of all the lists together, all their ids together, and so on.
void lay_out(const kernels::Lists& shape, std::span<kernels::List* const> lists, std::byte* block);

/// Points `view` at `table`, which is the back end's copy of `lists`, and sets the view's counts
/// from their sizes.
void describe_table(kernels::Lists& view, std::span<const kernels::List> lists,
                    const std::byte* table);

}  // namespace halfnn::engine
