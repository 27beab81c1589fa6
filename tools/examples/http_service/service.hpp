// What each request does. Any number run at once, and the index needs no lock.
#pragma once

#include <atomic>
#include <filesystem>
#include <halfnn/halfnn.hpp>

#include "fields.hpp"

class Service {
 public:
  Service(const std::filesystem::path& path, std::int64_t k, std::int64_t max_pending)
      : path_(path),
        k_(k),
        index_(halfnn::Index::open(path)),
        batcher_(index_, {.k = k}, {.max_pending = max_pending}) {}

  Json search(const Json& body) const {
    check_fields(body, "query", {"k", "recall", "allow_ids"});
    const std::vector<float> values = read_row(body["query"], index_.dim(), "query");
    const halfnn::View query = halfnn::view(values, index_.dim());

    halfnn::SearchOptions options{.k = body.contains("k") ? read_integer(body["k"], "k") : k_};
    if (body.contains("recall")) {
      if (!body["recall"].is_number()) refuse("recall must be a number");
      options.recall = body["recall"].get<double>();
    }
    if (body.contains("allow_ids")) {
      options.filter = halfnn::Filter::of_ids(read_ids(body["allow_ids"], "allow_ids"));
    }

    // The queries of a batch share their options, so one that has its own goes alone.
    const bool usual = options.k == k_ && !options.recall && !body.contains("allow_ids");
    halfnn::Neighbors hits = usual ? batcher_.search(query) : index_.search(query, options);
    std::erase(hits.ids, -1);
    hits.distances.resize(hits.ids.size());
    return {{"ids", hits.ids}, {"distances", hits.distances}};
  }

  Json add(const Json& body) {
    check_fields(body, "rows", {"ids", "upsert"});
    const std::vector<float> rows = read_rows(body["rows"], index_.dim(), "rows");

    halfnn::AddOptions options;
    std::vector<std::int64_t> given;
    if (body.contains("ids")) {
      given = read_ids(body["ids"], "ids");
      options.ids = given;
    }
    if (body.contains("upsert")) {
      if (!body["upsert"].is_boolean()) refuse("upsert must be true or false");
      options.upsert = body["upsert"].get<bool>();
    }

    const std::vector<std::int64_t> ids = index_.add(halfnn::view(rows, index_.dim()), options);
    if (!ids.empty()) changed_ = true;
    return {{"ids", ids}};
  }

  Json remove(const Json& body) {
    check_fields(body, "ids");
    const std::int64_t removed = index_.remove(read_ids(body["ids"], "ids"));
    if (removed > 0) changed_ = true;
    return {{"removed", removed}};
  }

  Json info() const {
    const halfnn::IndexInfo info = index_.info();
    return {{"rows", info.rows},
            {"dim", info.dim},
            {"kind", halfnn::name_of(info.kind)},
            {"metric", halfnn::name_of(info.metric)},
            {"storage", halfnn::name_of(info.storage)},
            {"device", info.device}};
  }

  void save_changes() const {
    if (changed_) index_.save(path_);
  }

 private:
  std::filesystem::path path_;
  std::int64_t k_;
  halfnn::Index index_;
  halfnn::Batcher batcher_;
  std::atomic<bool> changed_ = false;
};
