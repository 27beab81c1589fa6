#include "mpi/sharding/shard_folder.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <fstream>
#include <set>
#include <system_error>

#include "frontend/common/console.hpp"
#include "frontend/common/interrupt.hpp"

namespace halfnn::cli::mpi {
namespace {

namespace fs = std::filesystem;

std::string any_checksum() {
  std::string pattern;
  for (int i = 0; i < 16; ++i) pattern += "[0-9a-f]";
  return pattern;
}

std::string shard_file(std::string_view number, std::string_view fingerprint,
                       std::string_view checksum) {
  return fmt::format("shard-{}-{}-{}.hnn", number, fingerprint, checksum);
}

std::string number_text(int number) { return fmt::format("{:05}", number); }

std::vector<fs::path> files_like(const fs::path& folder, const std::string& pattern) {
  std::vector<fs::path> found;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (::fnmatch(pattern.c_str(), path.filename().c_str(), 0) == 0) found.push_back(path);
  }
  return found;
}

void remove_or_warn(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) log_warning(fmt::format("cannot remove {}: {}", path.string(), error.message()));
}

}  // namespace

std::string ShardName::text() const {
  return shard_file(number_text(number), checksum_text(fingerprint), checksum_text(checksum));
}

void ShardFolder::claim() {
  std::error_code error;
  fs::create_directory(path_, error);
  if (error) throw std::system_error(error, "cannot make the folder " + path_.string());
  Manifest::check_writable(path_);
  const fs::path lock = path_ / ".lock";
  std::ofstream(lock, std::ios::app).close();
  lock_.emplace(lock);
  remove_or_warn(unfinished());
  fs::create_directory(unfinished());
}

std::optional<IndexInfo> ShardFolder::find_finished(ShardName& name) const {
  const std::string pattern =
      shard_file(number_text(name.number), checksum_text(name.fingerprint), any_checksum());
  for (const fs::path& path : files_like(path_, pattern)) {
    try {
      name.checksum = index_checksum(path);
      if (path.filename() == name.text()) return inspect(path);
      log_warning(fmt::format("{} has been changed; building it again", path.string()));
    } catch (const Error& error) {
      log_warning(fmt::format("{}; building it again", error.what()));
    }
  }
  return std::nullopt;
}

void ShardFolder::save(const Index& index, ShardName& name) const {
  const InterruptGuard guard;
  const fs::path unnamed = unfinished() / (number_text(name.number) + ".hnn");
  index.save(unnamed, show_progress);
  name.checksum = index_checksum(unnamed);
  fs::rename(unnamed, path_ / name.text());
}

void ShardFolder::publish(const Manifest& manifest) const {
  // Ranks that do not share the folder must not leave a manifest of shards that it lacks.
  std::set<fs::path> named;
  for (const Manifest::Shard& shard : manifest.shards) named.insert(manifest.locate(shard));
  manifest.write();
  for (const fs::path& path : files_like(path_, shard_file("*", any_checksum(), any_checksum()))) {
    if (!named.contains(path)) remove_or_warn(path);
  }
  remove_or_warn(unfinished());
}

}  // namespace halfnn::cli::mpi
