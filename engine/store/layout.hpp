// What lists hold for each row, and how that lies in memory.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "model/codec.hpp"

namespace halfnn::engine {

/// Rows of an element type or, with a codec, its codes.
struct Layout {
  kernels::Element element;
  Frame frame;
  std::shared_ptr<const Codec> codec{};

  /// Lists for a device, with no table.
  kernels::Lists shape() const {
    if (codec) return codec->shape();
    return {.dim = frame.dim(), .element = element, .frame = frame.view()};
  }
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
