// An open file, read or written at any place and from any thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace halfnn::datasets {

class File {
 public:
  /// Opens a file for reading. Refuses it unless it is a regular file that is not empty.
  explicit File(const std::filesystem::path& path);

  /// Opens a file for writing, and empties it. Errors call the file `name`.
  File(const std::filesystem::path& path, std::string name);

  struct Scratch {
    std::filesystem::path folder;
    std::string name;  ///< What errors call the file.
  };
  /// Makes a file to write and read back, which is gone once it is closed.
  explicit File(const Scratch& scratch);

  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& name() const { return name_; }
  std::int64_t size() const { return size_; }

  void read_at(std::int64_t offset, std::span<std::byte> to) const;
  /// Reads `most` bytes from `offset` on, or fewer if the file ends before that.
  std::string text_at(std::int64_t offset, std::int64_t most) const;

  void write_at(std::int64_t offset, std::span<const std::byte> from);
  void close();

 private:
  std::string name_;
  int descriptor_;
  std::int64_t size_ = 0;
};

}  // namespace halfnn::datasets
