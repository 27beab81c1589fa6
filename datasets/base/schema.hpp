// What a table says of each of its columns.
#pragma once

#include <cstdint>
#include <string>

namespace halfnn::datasets {

enum class Holds : std::uint8_t { numbers, lists, other };

struct Column {
  std::string name;  ///< Empty if the table gives the column no name.
  Holds holds = Holds::numbers;
};

}  // namespace halfnn::datasets
