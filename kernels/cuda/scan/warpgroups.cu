// The scan of wide rows for many queries, by Hopper's `wgmma`. Needs the sm_90a target.
//
// Streaming wide rows is limited by the cache's bandwidth, so each row should meet more queries
// than the 64 whose sums a warp can hold for a whole tile. Here two warpgroups each take half of
// every tile, against 128 queries that the tensor cores read straight from shared memory.
#include "cuda/scan/kernel.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int half_bands = bands / 2;
constexpr int all_octets = warpgroup_queries / octet;

/// A lane's sums for one band of 16 rows, laid out as the fragments of `mma.sync`, octet after
/// octet.
template <class Sum>
using BandSums = Sum[4 * all_octets];

#define HALFNN_4(bind, i) bind(sums[i]), bind(sums[i + 1]), bind(sums[i + 2]), bind(sums[i + 3])
#define HALFNN_16(bind, i) \
  HALFNN_4(bind, i), HALFNN_4(bind, i + 4), HALFNN_4(bind, i + 8), HALFNN_4(bind, i + 12)
#define HALFNN_WGMMA(depth_and_types, scales, bind)                                                \
  asm volatile("wgmma.mma_async.sync.aligned.m64n128" depth_and_types                              \
               " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"           \
               " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30,"       \
               " %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45,"       \
               " %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60,"       \
               " %61, %62, %63}, {%64, %65, %66, %67}, %68, " scales ";"                           \
               : HALFNN_16(bind, 0), HALFNN_16(bind, 16), HALFNN_16(bind, 32), HALFNN_16(bind, 48) \
               : "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "l"(queries))

/// Starts `sums += (a band from each of four warps) * (32 bytes of every query)`.
template <class Operand, class Sum>
__device__ void start_product(BandSums<Sum>& sums, uint4 rows, std::uint64_t queries) {
  if constexpr (std::is_same_v<Operand, std::uint8_t>) {
    HALFNN_WGMMA("k32.s32.u8.u8", "1", "+r");
  } else if constexpr (std::is_same_v<Operand, std::int8_t>) {
    HALFNN_WGMMA("k32.s32.s8.s8", "1", "+r");
  } else {
    HALFNN_WGMMA("k16.f32.f16.f16", "1, 1, 1, 0", "+f");
  }
}

#undef HALFNN_WGMMA
#undef HALFNN_16
#undef HALFNN_4

/// `pin` stops the compiler from moving reads or writes of a register into the time when the
/// asynchronous tensor cores are using it.
__device__ void pin(int& value) { asm volatile("" : "+r"(value)::"memory"); }
__device__ void pin(float& value) { asm volatile("" : "+f"(value)::"memory"); }
__device__ void pin(uint4& four) {
  asm volatile("" : "+r"(four.x), "+r"(four.y), "+r"(four.z), "+r"(four.w));
}

template <class T, int Count>
__device__ void pin(T (&values)[Count]) {
#pragma unroll
  for (T& value : values) pin(value);
}

/// A matrix descriptor with no swizzle. In units of 16 bytes it gives the address, the step to the
/// next core matrix along the columns, and the step to the next octet.
__device__ std::uint64_t describe(const uint4* staged, int offset, int pitch) {
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(staged));
  const std::uint32_t low = (address % (1U << 18U) / 16 | octet << 16U) + offset;
  return low | static_cast<std::uint64_t>(pitch) << 32U;
}

/// Adds the products of the slab's first two bands with the queries at `offset`.
template <class Operand, class Sum>
__device__ void add_slab(BandSums<Sum> (&sums)[half_bands], Slab& slab, const uint4* staged,
                         int offset, int pitch) {
#pragma unroll
  for (int b = 0; b < half_bands; ++b) pin(slab.fragments[b]);
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int i = 0; i < 2 * half_bands; ++i) {
    const int part = i / half_bands;
    start_product<Operand>(sums[i % half_bands], slab.fragments[i % half_bands][part],
                           describe(staged, offset + part * staged_slab / 2, pitch));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(sums);
}

/// A staged slab is four core matrices of 8 queries x 16 bytes. Matrix j holds word j of each
/// lane's 16 bytes, which is the order in which the lane's rows give theirs.
__device__ void stage_core_matrices(uint4* staged, const Panel& panel, int warps) {
  constexpr int in_flight = 8;
  const auto stride = static_cast<int>(panel.queries.stride());
  for (int o = warp_id(); o < panel.octets; o += warps) {
    const std::byte* query = panel.query(o);
    for (int first = 0; first < panel.slabs; first += in_flight) {
      uint4 words[in_flight] = {};
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i < panel.slabs && panel.offset(first + i) < stride) {
          words[i] = __ldg(reinterpret_cast<const uint4*>(query + panel.offset(first + i)));
        }
      }
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if (first + i >= panel.slabs) break;
        auto* to =
            reinterpret_cast<std::uint32_t*>(staged + (o * panel.slabs + first + i) * staged_slab) +
            lane_id();
        to[0] = words[i].x;
        to[warp_size] = words[i].y;
        to[2 * warp_size] = words[i].z;
        to[3 * warp_size] = words[i].w;
      }
    }
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __pipeline_commit();
  await_queries();
}

constexpr int warpgroup_panel_slabs = 24;
constexpr int slab_halves = slab_bytes / sizeof(Half);

/// Holds the frame's offsets for the columns of a panel of halves. Read from global memory, they
/// would wait in line behind the rows that other warps have asked for.
__shared__ alignas(16) float panel_offsets[warpgroup_panel_slabs * slab_halves];

__device__ void stage_offsets(const Lists& lists, int first_slab) {
  const int first = first_slab * slab_halves;
  const int count = min(warpgroup_panel_slabs * slab_halves, padded_dim(lists.dim) - first);
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    panel_offsets[i] = __ldg(lists.frame.offsets + first + i);
}

template <class Product>
__device__ Slab convert(const Product& product, const typename Product::Fetched (&rows)[lane_rows],
                        int first_slab, int column) {
  if constexpr (std::is_same_v<typename Product::Operand, Half>) {
    const auto* offsets = reinterpret_cast<const std::byte*>(panel_offsets);
    return product.convert(rows, Pack<float, 8>::read(offsets, column - first_slab * slab_halves));
  } else {
    return product.convert(rows, column);
  }
}

template <class ProductType>
struct Warpgroups : WideTiles<warpgroup_queries, warpgroup_panel_slabs> {
  using Product = ProductType;
  using Sum = typename Product::Sum;
  static constexpr int threads = 2 * scan_threads;
  static constexpr int blocks_per_multiprocessor = 1;
  /// The number of slabs that are on their way from the cache.
  static constexpr int depth = sizeof(typename Product::Fetched) == sizeof(uint4) * 2 ? 1 : 2;
  static_assert(warpgroup_panel_slabs % depth == 0);

  template <class Sink>
  __device__ static void scan(const Comparison& comparison, const WorkItem& item,
                              const int* numbers, uint4* staged, Sink& sink) {
    const int rounds = uniform(item.rounds());
    const int slabs = slabs_in(comparison.operands.stride());
    const auto stage = [&](int first_slab, int panel) {
      if constexpr (std::is_same_v<typename Product::Operand, Half>)
        stage_offsets(comparison.lists, first_slab);
      stage_core_matrices(staged, {comparison.operands, numbers, item.octets(), first_slab, panel},
                          threads / warp_size);
    };
    for (int round = 0; round < rounds; ++round) {
      const TilePart part{item.own_tile(round), warp_id() / tiles_per_round * lane_rows / 2};
      const WideRows<Product> rows(item, part, lane_rows / 2, comparison.lists, sink);
      const Product product(comparison, item, rows.places);
      const auto start = product.start(item, rows.places, Sink::wants_best);
      const auto fetch = [&](int s) { return rows.fetch(product, rows.first_column(s, true)); };
      typename WideRows<Product>::Fetch next[depth];
#pragma unroll
      for (int i = 0; i < depth; ++i) next[i] = fetch(i);
      BandSums<Sum> sums[half_bands] = {};

      for_each_panel(round, slabs, stage, [&](int first_slab, int panel) {
#pragma unroll 1
        for (int first = 0; first < panel; first += depth) {
#pragma unroll
          for (int i = 0; i < depth; ++i) {
            const int s = first + i;
            if (i > 0 && s >= panel) break;
            Slab slab =
                convert(product, next[i].rows, first_slab, rows.first_column(first_slab + s, true));
            next[i] = fetch(first_slab + s + depth);
            add_slab<typename Product::Operand>(sums, slab, staged, s * staged_slab,
                                                panel * staged_slab);
          }
        }
      });
      if (uniform(part.tile >= item.last_tile) != 0) continue;
      const auto scores_of = [&](int o) {
        Scores<Sum> all = start;  // The other warpgroup's rows stay absent.
#pragma unroll
        for (int i = 0; i < 4 * half_bands; ++i) {
          all.fragments[i / 4][i % 4] = start.fragments[i / 4][i & 2] + sums[i / 4][4 * o + i % 4];
        }
        return product.finish(all);
      };
      hand_over<all_octets>(scores_of, item, part, 0, sink);
    }
  }
};

}  // namespace

void scan_with_warpgroups(const Comparison& comparison, Pass pass, const ScanTarget& target,
                          int multiprocessors, Chain chain) {
  const auto with = [&]<class Product>() {
    const auto scan = comparison.conditions.exist() ? scan_batch<Warpgroups<Product>, true>
                                                    : scan_batch<Warpgroups<Product>, false>;
    scan(comparison, pass, target, multiprocessors, chain);
  };
  visit(comparison.lists.decoded_element(), [&]<class T>(T) {
    if constexpr (kernels::Traits<T>::integral) {
      if (comparison.exact()) return with.template operator()<ExactProduct<T>>();
      if (is_integral(comparison.operands.element)) {
        return with.template operator()<CosineProduct<T>>();
      }
    }
    with.template operator()<HalfProduct<T>>();
  });
}

}  // namespace halfnn::kernels::gpu
