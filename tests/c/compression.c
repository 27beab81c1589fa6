// Compressed indexes, reranking, and where the originals lie.
#include "check.h"

static halfnn_info* info_of(const halfnn_index* index) {
  halfnn_info* info = NULL;
  OK(halfnn_index_info(index, &info));
  return info;
}

static halfnn_index* reopened(halfnn_memory memory) {
  const halfnn_open_options options = {.size = sizeof options, .device = device, .memory = memory};
  halfnn_index* index = NULL;
  OK(halfnn_index_open("codes.hnn", &options, &index));
  return index;
}

/// With no reranking, an index and its batcher give the distances to the rows that `bare` decodes.
static void check_decoded(const halfnn_index* index, const halfnn_index* bare) {
  const halfnn_search_options options = {
      .size = sizeof options, .probes = LISTS, .rerank = HALFNN_NO_RERANK};
  const halfnn_view query = {query_values, HALFNN_F32, 1, DIM};
  int64_t ids[K], batched_ids[K];
  float distances[K], batched[K], decoded[K][DIM];
  OK(halfnn_index_search(index, &query, K, &options, ids, distances, K));
  OK(halfnn_index_fetch(bare, ids, K, decoded[0], K * DIM));
  halfnn_batcher* batcher = NULL;
  OK(halfnn_batcher_create(index, K, &options, NULL, &batcher));
  OK(halfnn_batcher_search(batcher, &query, batched_ids, batched, K));
  halfnn_batcher_free(batcher);

  int lossy = 0;
  for (int hit = 0; hit < K; ++hit) {
    float sum = 0;
    for (int j = 0; j < DIM; ++j) {
      sum += (query_values[0][j] - decoded[hit][j]) * (query_values[0][j] - decoded[hit][j]);
    }
    CHECK(fabsf(distances[hit] - sum) <= 1e-3F * sum && fabsf(batched[hit] - sum) <= 1e-3F * sum);
    lossy |= distances[hit] != true_distance(0, ids[hit]);
  }
  CHECK(lossy);
}

static void product_codes(void) {
  halfnn_build_options options = sample_options();
  options.code_bytes = 1;
  options.memory.originals = HALFNN_ORIGINALS_HOST;
  halfnn_index* index = NULL;
  OK(halfnn_index_build(&rows, &options, &index));
  halfnn_info* info = info_of(index);
  CHECK(info->kind == HALFNN_IVF_PQ && info->code_bytes == 1 && info->quantize == 0);
  CHECK(info->code_recall > 0 && info->code_recall < 0.99);
  CHECK(info->effort_count > 0 && info->efforts[0].rerank >= info->efforts[0].k);
  halfnn_info_free(info);
  check_search(index, &every_list, 1);
  halfnn_search_options search = {.size = sizeof search, .probes = LISTS, .rerank = ROWS};
  check_search(index, &search, 1);
  OK(halfnn_index_save(index, "codes.hnn", NULL));

  halfnn_index* bare = reopened((halfnn_memory){.originals = HALFNN_ORIGINALS_DROPPED});
  info = info_of(bare);
  CHECK(info->originals == HALFNN_ORIGINALS_DROPPED);
  halfnn_info_free(info);
  check_decoded(index, bare);

  int64_t ids[QUERIES * K];
  float distances[QUERIES * K];
  FAILS(halfnn_index_search(bare, &queries, K, &every_list, ids, distances, QUERIES * K),
        HALFNN_UNREACHABLE_RECALL, "recall");
  search.rerank = -2;
  REFUSED(halfnn_index_search(index, &queries, K, &search, ids, distances, QUERIES * K), "-2");
  halfnn_index_free(bare);
  halfnn_index_free(index);
}

static void quantized_rows(void) {
  halfnn_build_options options = sample_options();
  options.quantize = 99;
  halfnn_index* index = NULL;
  REFUSED(halfnn_index_build(&queries, &options, &index), "quantize is 99");
  options.quantize = HALFNN_I8;
  OK(halfnn_index_build(&queries, &options, &index));
  halfnn_info* info = info_of(index);
  CHECK(info->quantize == HALFNN_I8 && info->code_bytes >= DIM);
  halfnn_info_free(info);
  halfnn_index_free(index);
}

static void bit_codes(void) {
  halfnn_build_options options = sample_options();
  options.code_bits = 3;
  halfnn_index* index = NULL;
  REFUSED(halfnn_index_build(&rows, &options, &index), "code bits is 3");
  options.code_bits = 4;
  OK(halfnn_index_build(&rows, &options, &index));
  halfnn_info* info = info_of(index);
  CHECK(info->code_bits == 4 && info->code_bytes == 80 && info->second_lists == 0);
  halfnn_info_free(info);
  const halfnn_search_options search = {.size = sizeof search, .probes = LISTS, .rerank = ROWS};
  check_search(index, &search, 1);
  halfnn_index_free(index);
}

static void lists_in_a_file(const halfnn_index* flat) {
  halfnn_info* info = info_of(flat);
  CHECK(info->originals == HALFNN_ORIGINALS_DEVICE && !info->streamed && info->host_bytes == 0);
  CHECK(info->code_bytes == 0 && info->code_recall == -1);
  halfnn_info_free(info);

  halfnn_build_options options = sample_options();
  options.memory = (halfnn_memory){.originals = HALFNN_ORIGINALS_FILE, .folder = "absent"};
  halfnn_index* index = NULL;
  static uint8_t zeros[ROWS][512];  // Very small lists stay in memory.
  const halfnn_view wide = {zeros, HALFNN_U8, ROWS, 512};
  FAILS(halfnn_index_build(&wide, &options, &index), HALFNN_IO, "absent");
  options.memory.folder = ".";
  OK(halfnn_index_build(&rows, &options, &index));
  info = info_of(index);
  CHECK(info->originals == HALFNN_ORIGINALS_FILE && info->streamed == 1);
  CHECK(info->host_bytes >= ROWS * DIM);
  halfnn_info_free(info);
  check_search(index, &every_list, 1);
  halfnn_index_free(index);

  options.memory.originals = (int64_t)1 << 32;
  REFUSED(halfnn_index_build(&rows, &options, &index), "originals is 4294967296");
  options.memory = (halfnn_memory){.gpu_bytes = -5};
  REFUSED(halfnn_index_build(&rows, &options, &index), "-5");
  options.memory = (halfnn_memory){.host_bytes = -7};
  REFUSED(halfnn_index_build(&rows, &options, &index), "-7");
}

int main(int argc, char** argv) {
  halfnn_index* flat = sample_index(argv[argc - 1]);
  product_codes();
  quantized_rows();
  bit_codes();
  lists_in_a_file(flat);
  halfnn_index_free(flat);
}
