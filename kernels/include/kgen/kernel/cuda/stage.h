/* How a template describes a stage to the skeletons, and how many elements that gives each thread. */
#ifndef KGEN_KERNEL_CUDA_STAGE_H
#define KGEN_KERNEL_CUDA_STAGE_H
#include <kgen/kernel/cuda/plan.h>
#include <kgen/kernel/device.h>

namespace kg {

#ifdef KG_SIMULATED
/* Tiny, so that small tests cross every edge. */
constexpr int thread_bits = 6, row_thread_bits = 7, look_back_bits = 2, staging_bytes = 64,
              private_bytes = 1024;
constexpr int thread_segment = 2, group_segment = 16, warp_segment = 96, flush_period = 2, slots_ahead = 2;
#else
constexpr int thread_bits = 8;
constexpr int row_thread_bits = 9;
constexpr int look_back_bits = 5;    /* log2 of the totals that one level of a look-back folds */
constexpr int slots_ahead = 192;     /* how many blocks early a look-back's slot is fetched */
constexpr int staging_bytes = 128;   /* of shared memory, for each thread of a scan or filter */
constexpr int private_bytes = 32768; /* of a scatter's target */
/* The longest range that one lane, eight lanes and a warp fold. */
constexpr int thread_segment = 32, group_segment = 256, warp_segment = 4096;
constexpr int flush_period = 32; /* partial sums that gather before they join the total */
#endif
constexpr int max_interleaved = 4; /* streams of one family; more are taken for the taps of a stencil */
constexpr unsigned threads = 1u << thread_bits, warps = threads / KG_WARP;

template <class T> constexpr T min(T a, T b) { return a < b ? a : b; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
constexpr int bits_in(uint64_t mask) { return mask ? 1 + bits_in(mask & (mask - 1)) : 0; }

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <bool Condition, class Yes, class No> struct choice { using type = No; };
template <class Yes, class No> struct choice<true, Yes, No> { using type = Yes; };
template <bool Condition, class Yes, class No> using either = typename choice<Condition, Yes, No>::type;

/* Stream `Index` of its stage, which a body sees as `Member`. It has the strides of stream `AccessGroup`, and
 * `Axes` has a bit for each axis that it follows. */
template <int Index, class T, auto Member, bool Position, int AccessGroup, unsigned Axes> struct access {
    using type = T;
    static constexpr int index = Index, access_group = AccessGroup;
    static constexpr int size = Position || !Axes ? 0 : int(sizeof(T)); /* that each element moves */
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
    /* The members of a stream's family, if there are several and they move; else 0. */
    template <class Access> static constexpr uint64_t access_group_of() {
        uint64_t access_group =
            (0 | ... | (Accesses::access_group == Access::access_group ? Accesses::bit : 0));
        return Access::size > 0 && access_group != Access::bit ? access_group : 0;
    }
    static constexpr uint64_t in_access_groups(KG_UNUSED int fewest, KG_UNUSED int max) {
        return (0 | ... |
                (bits_in(access_group_of<Accesses>()) >= fewest && bits_in(access_group_of<Accesses>()) <= max
                     ? Accesses::bit
                     : 0));
    }
};

template <class Stage>
constexpr int access_count = max(1, Stage::loads::count + Stage::stores::count +
                                        Stage::epilogue_loads::count + Stage::epilogue_stores::count);

/* The layout that plan.h describes. */
template <class Stage> struct map_parameters {
    kg_cuda_plan plan;
    kg_cuda_axis axes[Stage::outer_axes + Stage::inner_axes];
    int64_t rows[KG_CUDA_STRIDES + Stage::outer_axes + Stage::inner_axes][access_count<Stage>];
    alignas(8) typename Stage::env env;
};
template <class Stage> struct team_parameters : map_parameters<Stage> { kg_cuda_teamwork team; };
template <class Stage> struct scatter_parameters : team_parameters<Stage> { kg_cuda_scatter scatter; };
template <class Stage>
using parameters =
    either<Stage::kind == KG_STAGE_MAP, map_parameters<Stage>,
           either<Stage::kind == KG_STAGE_SCATTER, scatter_parameters<Stage>, team_parameters<Stage>>>;

template <class Stage>
constexpr bool has_taps = Stage::loads::in_access_groups(max_interleaved + 1, KG_MAX_ACCESSES) != 0;

/* What a skeleton would like a thread to hold. */
struct register_budget {
    int loaded;     /* bytes for each element */
    int wanted;     /* bytes in flight that keep the memory busy */
    int max_loaded; /* bytes that fit in registers */
    int max_lanes, max_vectors;
};

/* Full-width packs, and enough of them, as far as registers and the size of the unrolled code allow. */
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
    /* As access::axes. */
    static constexpr unsigned outer_mask = (2u << OuterRank) - 1, last_axis = 1u << OuterRank;
    static constexpr int outer_axes = max(1, OuterRank + (Batch == KG_BATCH_OUTER ? KG_MAX_DIMS : 0));
    static constexpr int inner_axes =
        Kind == KG_STAGE_MAP || Kind == KG_STAGE_SEGMENTS || Kind == KG_STAGE_SCATTER
            ? 0
            : max(1, InnerRank + (Batch == KG_BATCH_INNER ? KG_MAX_DIMS : 0));
};

KG_INLINE unsigned lane_in_warp() { return kg_thread() % KG_WARP; }
KG_INLINE unsigned warp_in_block() { return kg_thread() / KG_WARP; }

} // namespace kg
#endif
