#include "frontend/files/manifest.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "frontend/common/console.hpp"
#include "frontend/files/inputs.hpp"
#include "frontend/files/outputs.hpp"

namespace halfnn::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view manifest_format = "halfnn shards";
constexpr int manifest_version = 1;

std::string manifest_in(const fs::path& folder) { return folder / "manifest.json"; }

std::string contents_of(const std::string& file) {
  const std::ifstream stream(file);
  if (!stream) throw std::system_error(errno, std::generic_category(), "cannot read " + file);
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

Manifest::Shard shard_from(const Json& entry) {
  Manifest::Shard shard{entry.at("file"), entry.at("rows")};
  const std::string digits = entry.at("checksum");
  std::from_chars(digits.data(), digits.data() + digits.size(), shard.checksum, 16);
  if (checksum_text(shard.checksum) != digits || shard.rows < 0 || shard.rows > max_rows ||
      shard.file.find('/') != std::string::npos) {
    throw std::runtime_error("its entry for " + shard.file + " is impossible");
  }
  return shard;
}

Manifest manifest_from(const fs::path& folder, const Json& fields) {
  Manifest manifest{folder, fields.at("dim"), parse_metric(fields.at("metric").get<std::string>()),
                    parse_storage(fields.at("storage").get<std::string>()).value()};
  std::set<std::string> files;
  std::int64_t rows = 0;
  for (const Json& entry : fields.at("shards")) {
    const Manifest::Shard& shard = manifest.shards.emplace_back(shard_from(entry));
    if (!files.insert(shard.file).second) {
      throw std::runtime_error("it names " + shard.file + " twice");
    }
    rows += shard.rows;
  }
  if (files.empty() || fields.at("rows") != rows) {
    throw std::runtime_error("its shards do not add up to its rows");
  }
  return manifest;
}

[[noreturn]] void refuse_shard(const Manifest& manifest, const Manifest::Shard& shard,
                               std::string_view why) {
  throw std::runtime_error(fmt::format("the shard {} {}; restore it, or run the build again",
                                       (manifest.folder / shard.file).string(), why));
}

void check_shape(const Manifest& manifest, const Manifest::Shard& shard, const IndexInfo& info) {
  const bool same_storage =
      info.storage == manifest.storage || info.originals == Originals::dropped;
  if (info.rows != shard.rows || info.dim != manifest.dim || info.metric != manifest.metric ||
      !same_storage) {
    refuse_shard(manifest, shard, "differs from the manifest in its shape, metric or storage");
  }
}

}  // namespace

bool names_shards(const std::string& argument) {
  std::error_code ignored;
  return fs::is_directory(argument, ignored) &&
         (Manifest::exists_in(argument) || datasets::tables_in(argument).empty());
}

bool Manifest::exists_in(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(manifest_in(folder), ignored);
}

Manifest Manifest::read(const fs::path& folder) {
  if (!exists_in(folder)) {
    throw std::runtime_error(fmt::format(
        "{} is a directory with no manifest.json; if a build of shards there did not finish, run "
        "it again",
        folder.string()));
  }
  return parse(folder, contents_of(manifest_in(folder)));
}

Manifest Manifest::parse(const fs::path& folder, const std::string& text) {
  const std::string name = manifest_in(folder);
  const Json fields = Json::parse(text, nullptr, false);
  if (!fields.contains("format") || fields["format"] != manifest_format) {
    throw std::runtime_error(name + " is damaged, or is not a manifest of halfnn's");
  }
  if (fields.contains("version") && fields["version"] != manifest_version) {
    throw std::runtime_error(name + " needs a newer halfnn");
  }
  try {
    return manifest_from(folder, fields);
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("{} is damaged: {}", name, error.what()));
  }
}

void Manifest::check_writable(const fs::path& folder) {
  const std::string name = manifest_in(folder);
  check_output(name, {});
  if (fs::exists(name) && contents_of(name).find(manifest_format) == std::string::npos) {
    throw std::runtime_error(name + " is not halfnn's; remove it, or build in another folder");
  }
}

std::string Manifest::text() const {
  Json entries = Json::array();
  std::int64_t rows = 0;
  for (const Shard& shard : shards) {
    entries.push_back(
        {{"file", shard.file}, {"rows", shard.rows}, {"checksum", checksum_text(shard.checksum)}});
    rows += shard.rows;
  }
  const Json fields = {
      {"format", manifest_format}, {"version", manifest_version}, {"rows", rows},     {"dim", dim},
      {"metric", name_of(metric)}, {"storage", name_of(storage)}, {"shards", entries}};
  return fields.dump(2) + "\n";
}

void Manifest::write() const {
  const std::string all = text();
  const InterruptGuard guard;
  OutputFile file(manifest_in(folder));
  file.write_at(0, std::as_bytes(std::span(all)));
  check_interrupt();
  file.commit();
}

fs::path Manifest::locate(const Shard& shard) const {
  fs::path path = folder / shard.file;
  if (!fs::exists(path)) refuse_shard(*this, shard, "is missing");
  if (index_checksum(path) != shard.checksum) {
    refuse_shard(*this, shard, "does not match its checksum in the manifest");
  }
  return path;
}

Index Manifest::open(const Shard& shard, const Common& common) const {
  Index index = open_index(locate(shard), common);
  check_shape(*this, shard, index.info());
  return index;
}

IndexInfo Manifest::inspect(const Shard& shard) const {
  IndexInfo info = halfnn::inspect(locate(shard));
  check_shape(*this, shard, info);
  return info;
}

std::string checksum_text(std::uint64_t checksum) { return fmt::format("{:016x}", checksum); }

}  // namespace halfnn::cli
