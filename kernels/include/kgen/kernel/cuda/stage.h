/* The compile-time description of a stage, which generated code gives to a skeleton, and the number of
 * elements that each thread takes as a result. */
#ifndef KGEN_KERNEL_CUDA_STAGE_H
#define KGEN_KERNEL_CUDA_STAGE_H
#include <kgen/kernel/cuda/plan.h>
#include <kgen/kernel/device.h>
#include <type_traits>

namespace kg {

#ifdef KG_SIMULATED
/* Tiny sizes, so that small tests reach every boundary. */
constexpr int thread_bits = 6, row_thread_bits = 7, look_back_bits = 2, staging_bytes = 64,
              private_bytes = 1024;
constexpr int thread_segment = 2, group_segment = 16, warp_segment = 96, flush_period = 2, slots_ahead = 2;
#else
constexpr int thread_bits = 8;       /* log2 of the threads in a block */
constexpr int row_thread_bits = 9;   /* the same for the largest blocks of rows.h */
constexpr int look_back_bits = 5;    /* log2 of the radix of the look-back's tree */
constexpr int slots_ahead = 192;     /* how many blocks ahead a look-back's slot is prefetched */
constexpr int staging_bytes = 128;   /* of shared memory, for each thread of a scan or filter */
constexpr int private_bytes = 32768; /* the largest scatter target that an ordinary block privatises */
/* The longest range that segments.h gives to one thread, to eight and to a warp. */
constexpr int thread_segment = 32, group_segment = 256, warp_segment = 4096;
constexpr int flush_period = 32; /* partial sums in the lower level of an `accumulator` */
#endif
/* The most channels in an access group; a larger group is taken for a stencil's taps. */
constexpr int max_interleaved = 4;
constexpr unsigned threads = 1u << thread_bits, warps = threads / KG_WARP;

/* std::min and std::max would need <algorithm>, which is slow to compile. */
template <class T> constexpr T min(T a, T b) { return a < b ? a : b; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
constexpr int bits_in(uint64_t mask) { return __builtin_popcountll(mask); }

/* Access `Index` of its stage, which the body sees as `Member`. `Axes` has a bit for each axis that it
 * depends on. An access group is the accesses to one operand with the same strides, such as a stencil's taps
 * or a pixel's channels; `AccessGroup` is the index of the first. */
template <int Index, class T, auto Member, bool Position, int AccessGroup, unsigned Axes> struct access {
    using type = T;
    static constexpr int index = Index, access_group = AccessGroup;
    static constexpr int size = Position || !Axes ? 0 : int(sizeof(T)); /* the bytes moved for each element */
    static constexpr bool position = Position;
    static constexpr unsigned axes = Axes;
    static constexpr uint64_t bit = uint64_t(1) << Index;
    template <class Record> static KG_MEMBER T &of(Record &record) { return record.*Member; }
};

template <class... Accesses> struct accesses {
    static constexpr int count = sizeof...(Accesses);
    static constexpr int bytes = (0 + ... + Accesses::size);
    static constexpr int bytes_along(KG_UNUSED unsigned axes) {
        return (0 + ... + (Accesses::axes & axes ? Accesses::size : 0));
    }
    static constexpr int widest() {
        int size = 0;
        ((size = max(size, Accesses::size)), ...);
        return size;
    }
    /* The bit mask of an access's group, or 0 if it is alone or moves no data. */
    template <class Access> static constexpr uint64_t access_group_of() {
        uint64_t access_group =
            (0 | ... | (Accesses::access_group == Access::access_group ? Accesses::bit : 0));
        return Access::size > 0 && access_group != Access::bit ? access_group : 0;
    }
    /* The bit mask of the accesses whose groups have from `min_size` to `max_size` members. */
    static constexpr uint64_t in_access_groups(KG_UNUSED int min_size, KG_UNUSED int max_size) {
        return (0 | ... |
                (bits_in(access_group_of<Accesses>()) >= min_size &&
                         bits_in(access_group_of<Accesses>()) <= max_size
                     ? Accesses::bit
                     : 0));
    }
};

template <class Stage>
constexpr int access_count = max(1, Stage::loads::count + Stage::stores::count +
                                        Stage::epilogue_loads::count + Stage::epilogue_stores::count);

enum class scatter_op { assign_, add_, mul_, min_, max_, and_, or_, xor_ };

/* A scatter updates items of 1 or 2 bytes by compare-and-swap on the word around them. */
template <class Stage>
constexpr bool swaps_words = sizeof(typename Stage::item) < 4 && Stage::op != scatter_op::assign_;

/* The layout that plan.h describes. */
template <class Stage> struct map_parameters {
    kg_cuda_plan plan;
    kg_cuda_axis axes[Stage::outer_axes + Stage::inner_axes];
    int64_t rows[KG_CUDA_STRIDES + Stage::outer_axes + Stage::inner_axes][access_count<Stage>];
    alignas(8) typename Stage::env env;
};
template <class Stage> struct team_parameters : map_parameters<Stage> { kg_cuda_team team; };
template <class Stage> struct scatter_parameters : team_parameters<Stage> { kg_cuda_scatter scatter; };
template <class Stage> constexpr bool has_scatter_parameters() {
    if constexpr (Stage::kind == KG_STAGE_SCATTER)
        return Stage::accumulates || swaps_words<Stage>;
    else
        return false;
}
template <class Stage>
using parameters = std::conditional_t<
    Stage::kind == KG_STAGE_MAP, map_parameters<Stage>,
    std::conditional_t<has_scatter_parameters<Stage>(), scatter_parameters<Stage>, team_parameters<Stage>>>;

template <class Stage>
constexpr bool has_taps = Stage::loads::in_access_groups(max_interleaved + 1, KG_MAX_ACCESSES) != 0;

/* A skeleton's limits on the data that one thread holds. */
struct register_budget {
    int loaded;     /* bytes loaded for each element */
    int wanted;     /* bytes in flight for each thread that saturate the memory */
    int max_loaded; /* bytes that fit in registers */
    int max_lanes, max_vectors;
};

/* Chooses the lanes that make the widest access 16 bytes, and then enough vectors to hide the memory's
 * latency. The register budget and the size of the unrolled code, `max_operations`, limit both. */
template <class Stage> constexpr kg_cuda_shape shape_for(register_budget want, int max_operations = 1024) {
    static_assert(sizeof(parameters<Stage>) <= 32764,
                  "an op's values must fit in a kernel's parameters: pass a large struct as an array, T[]");
    constexpr int min_lanes = 4;
    int widest = max(Stage::loads::widest(), Stage::stores::widest());
    if (Stage::kind == KG_STAGE_SCAN)
        widest = max(widest, max(Stage::epilogue_loads::widest(), Stage::epilogue_stores::widest()));
    if (widest == 0) widest = 4;
    auto fits = [=](int lanes) {
        return lanes <= want.max_lanes && lanes * want.loaded <= want.max_loaded &&
               Stage::cost <= max_operations / lanes;
    };
    int lanes = 1, vectors = 1;
    while (2 * lanes * widest <= KG_CUDA_VECTOR_BYTES && fits(2 * lanes)) lanes *= 2;
    int loaded = want.loaded ? want.loaded : widest;
    while ((vectors * lanes * loaded < want.wanted || vectors * lanes < min_lanes) &&
           vectors < want.max_vectors && fits(2 * vectors * lanes))
        vectors *= 2;

    kg_cuda_shape shape{};
    shape.thread_bits = thread_bits;
    shape.early = kg_can_start_early;
    shape.parameter_bytes = sizeof(parameters<Stage>);
    shape.outer_axes = Stage::outer_axes;
    shape.inner_axes = Stage::inner_axes;
    shape.vectors = vectors;
    shape.lanes = lanes;
    if (lanes > 1)
        shape.interleavable = Stage::loads::in_access_groups(2, max_interleaved) |
                              Stage::stores::in_access_groups(2, max_interleaved);
    shape.has_taps = has_taps<Stage>;
    return shape;
}

/* The base of a stage's traits. */
template <kg_stage_kind Kind, int OuterRank, int InnerRank, kg_batch_place Batch, int Cost> struct stage {
    static constexpr kg_stage_kind kind = Kind;
    static constexpr int cost = Cost;
    static constexpr bool has_outer = OuterRank > 0 || Batch == KG_BATCH_OUTER;
    /* Masks over access::axes, in which bit 0 is the batch and bit 1 + a is axis a. */
    static constexpr unsigned outer_mask = (2u << OuterRank) - 1, last_axis = 1u << OuterRank;
    static constexpr int outer_axes = max(1, OuterRank + (Batch == KG_BATCH_OUTER ? KG_MAX_DIMS : 0));
    static constexpr int inner_axes =
        Kind == KG_STAGE_MAP || Kind == KG_STAGE_SEGMENTS || Kind == KG_STAGE_SCATTER
            ? 0
            : max(1, InnerRank + (Batch == KG_BATCH_INNER ? KG_MAX_DIMS : 0));
};

/* The length of a range from the data. It is unsigned, since the difference of two int64_t may not fit one.
 */
template <class Span> KG_INLINE uint64_t length_of(Span span) {
    return span.end > span.begin ? uint64_t(span.end) - uint64_t(span.begin) : 0;
}

KG_INLINE unsigned lane_in_warp() { return kg_thread() % KG_WARP; }
KG_INLINE unsigned warp_in_block() { return kg_thread() / KG_WARP; }

} // namespace kg
#endif
