// Progress, cancelling, and the two ways to get messages.
#include "check.h"

typedef struct {
  int calls;
  int stop;
} Watcher;

static int watch(void* context, const char* stage, double done) {
  Watcher* watcher = context;
  CHECK(strlen(stage) > 0 && done >= 0 && done <= 1);
  ++watcher->calls;
  return watcher->stop;
}

static void progress(halfnn_index* index, int stop) {
  const halfnn_status expected = stop ? HALFNN_CANCELLED : HALFNN_OK;
  Watcher watchers[5] = {{0, stop}, {0, stop}, {0, stop}, {0, stop}, {0, stop}};
  halfnn_index *built, *opened;
  OK(halfnn_index_save(index, "rows.hnn", NULL));

  halfnn_build_options build = sample_options();
  build.progress = (halfnn_progress){watch, &watchers[0]};
  const halfnn_save_options save = {.size = sizeof save, .progress = {watch, &watchers[1]}};
  const halfnn_open_options open = {.size = sizeof open, .progress = {watch, &watchers[2]}};
  const halfnn_compact_options compact = {
      .size = sizeof compact, .retrain = 1, .progress = {watch, &watchers[3]}};
  CHECK(halfnn_index_build(&rows, &build, &built) == expected);
  CHECK(halfnn_index_save(index, "rows.hnn", &save) == expected);
  CHECK(halfnn_index_open("rows.hnn", &open, &opened) == expected);
  CHECK(halfnn_index_compact(index, &compact) == expected);
  const halfnn_search_options search = {.size = sizeof search, .progress = {watch, &watchers[4]}};
  int64_t ids[QUERIES];
  float distances[QUERIES];
  CHECK(halfnn_index_search(index, &queries, 1, &search, ids, distances, QUERIES) == expected);

  for (int i = 0; i < 5; ++i) CHECK(stop ? watchers[i].calls == 1 : watchers[i].calls > 0);
  CHECK((built == NULL) == stop && (opened == NULL) == stop);
  check_search(index, &every_list, 1);
  halfnn_index_free(built);
  halfnn_index_free(opened);
}

static void cause_a_warning(void) {
  halfnn_build_options options = sample_options();
  options.tune_with = &queries;
  halfnn_index* index = NULL;
  OK(halfnn_index_build(&rows, &options, &index));
  halfnn_index_free(index);
}

static void count_warnings(void* context, halfnn_log_level level, const char* message) {
  *(int*)context += level == HALFNN_LOG_WARNING && strstr(message, "only 8 queries") != NULL;
}

static void messages(void) {
  int warnings = 0;
  OK(halfnn_set_log_callback(count_warnings, &warnings));
  cause_a_warning();
  CHECK(warnings == 1 && halfnn_next_message(NULL) == NULL);

  OK(halfnn_keep_messages());
  cause_a_warning();
  CHECK(warnings == 1);
  halfnn_log_level level = HALFNN_LOG_DEBUG;
  for (const char* message; (message = halfnn_next_message(&level)) != NULL;) {
    count_warnings(&warnings, level, message);
  }
  CHECK(warnings == 2);

  OK(halfnn_set_log_callback(NULL, NULL));
  cause_a_warning();
  CHECK(warnings == 2 && halfnn_next_message(NULL) == NULL);
}

int main(int argc, char** argv) {
  halfnn_index* index = sample_index(argv[argc - 1]);
  progress(index, 0);
  progress(index, 1);
  messages();
  halfnn_index_free(index);
}
