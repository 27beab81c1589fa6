// Programs that were compiled against an older or a later header.
#define _DEFAULT_SOURCE
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

/// A copy of the first `size` bytes of some options, after which nothing can be read.
static const void* older(const void* options, size_t size) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  char* copy = memcpy(pages + page - size, options, size);
  return memcpy(copy, &size, sizeof size);
}

static int64_t probes_for(const halfnn_index* index, const void* options) {
  int64_t probes = 0;
  OK(halfnn_index_probes_for(index, K, options, &probes));
  return probes;
}

static void missing_fields_take_their_defaults(const halfnn_index* index) {
  const halfnn_search_options search = {.size = sizeof search, .probes = LISTS};
  const size_t with_probes = offsetof(halfnn_search_options, filter);
  check_search(index, older(&search, with_probes), 1);
  CHECK(probes_for(index, older(&search, with_probes)) == LISTS);
  CHECK(probes_for(index, NULL) < LISTS);
  CHECK(probes_for(index, older(&search, sizeof(size_t))) == probes_for(index, NULL));

  halfnn_build_options build = sample_options();
  build.seed = 5;
  halfnn_index* built = NULL;
  halfnn_info* info = NULL;
  OK(halfnn_index_build(&rows, older(&build, offsetof(halfnn_build_options, seed)), &built));
  OK(halfnn_index_info(built, &info));
  CHECK(info->lists == LISTS && info->seed == 0);
  halfnn_info_free(info);
  halfnn_index_free(built);
}

/// Every function that takes options must refuse these for that cause.
static void all_refuse(halfnn_index* index, const void* options, const char* cause) {
  halfnn_index* made;
  halfnn_range_hits* hits;
  halfnn_batcher* batcher;
  int64_t ids[QUERIES];
  float distances[QUERIES];
  REFUSED(halfnn_index_build(&rows, options, &made), cause);
  REFUSED(halfnn_index_open("rows.hnn", options, &made), cause);
  REFUSED(halfnn_index_save(index, "rows.hnn", options), cause);
  REFUSED(halfnn_index_search(index, &queries, 1, options, ids, distances, QUERIES), cause);
  REFUSED(halfnn_index_range_search(index, &queries, 1, options, &hits), cause);
  REFUSED(halfnn_batcher_create(index, K, options, NULL, &batcher), cause);
  REFUSED(halfnn_batcher_create(index, K, NULL, options, &batcher), cause);
  REFUSED(halfnn_index_add(index, &queries, options, NULL), cause);
  REFUSED(halfnn_index_compact(index, options), cause);
}

static void unknown_fields_must_be_zero(halfnn_index* index) {
  struct {
    halfnn_search_options known;
    int64_t later[32];
  } options = {.known = {.size = sizeof options, .probes = LISTS}};
  check_search(index, &options.known, 1);
  options.later[31] = 1;
  all_refuse(index, &options, "use a later library");

  const size_t wrong_sizes[] = {0, 4, 12, SIZE_MAX - 7};
  for (int i = 0; i < 4; ++i) {
    options.known.size = wrong_sizes[i];
    all_refuse(index, &options, "HALFNN_INIT");
  }
}

int main(int argc, char** argv) {
  halfnn_index* index = sample_index(argv[argc - 1]);
  missing_fields_take_their_defaults(index);
  unknown_fields_must_be_zero(index);
  halfnn_index_free(index);
}
