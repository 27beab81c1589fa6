// The one name that the module exports.
#include "arrow_module/formats.hpp"

namespace halfnn::datasets {
namespace {

std::unique_ptr<Table> open_any(const std::string& path, Format format) {
  if (format == Format::parquet) return open_parquet(path);
  return format == Format::arrow ? open_ipc(path) : open_json_lines(path);
}

}  // namespace

extern "C" HALFNN_DATASETS_API const ArrowModule halfnn_arrow_module{open_any, create_parquet};

}  // namespace halfnn::datasets
