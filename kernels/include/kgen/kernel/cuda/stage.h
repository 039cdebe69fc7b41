/* How a template describes a stage to the skeletons, and how many elements that gives each thread. */
#ifndef KGEN_KERNEL_CUDA_STAGE_H
#define KGEN_KERNEL_CUDA_STAGE_H
#include <kgen/kernel/cuda/plan.h>
#include <kgen/kernel/device.h>

namespace kg {

#ifdef KG_SIMULATED
/* Tiny, so that small tests cross every edge. */
constexpr int thread_bits = 6, row_thread_bits = 7, look_back_bits = 2, stash_bytes = 64,
              private_bytes = 1024;
constexpr int lane_segment = 2, group_segment = 16, warp_segment = 96, flush_period = 2, slots_ahead = 2;
#else
constexpr int thread_bits = 8;
constexpr int row_thread_bits = 9;
constexpr int look_back_bits = 5;    /* log2 of the totals that one level of a look-back folds */
constexpr int slots_ahead = 192;     /* how many blocks early a look-back's slot is fetched */
constexpr int stash_bytes = 128;     /* of shared memory, for each thread of a scan or filter */
constexpr int private_bytes = 32768; /* of a scatter's target */
/* The longest range that one lane, eight lanes and a warp fold. */
constexpr int lane_segment = 32, group_segment = 256, warp_segment = 4096;
constexpr int flush_period = 32; /* partial sums that gather before they join the total */
#endif
constexpr int most_packed = 4; /* streams of one family; more are taken for the taps of a stencil */
constexpr unsigned threads = 1u << thread_bits, warps = threads / KG_WARP;

template <class T> constexpr T smaller(T a, T b) { return a < b ? a : b; }
template <class T> constexpr T larger(T a, T b) { return a < b ? b : a; }
constexpr int bits_in(uint64_t mask) { return mask ? 1 + bits_in(mask & (mask - 1)) : 0; }

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <bool Condition, class Yes, class No> struct choice { using type = No; };
template <class Yes, class No> struct choice<true, Yes, No> { using type = Yes; };
template <bool Condition, class Yes, class No> using either = typename choice<Condition, Yes, No>::type;

/* Stream `Index` of its stage, which a body sees as `Member`. It has the strides of stream `Family`, and
 * `Axes` has a bit for each axis that it follows. */
template <int Index, class T, auto Member, bool Position, int Family, unsigned Axes> struct stream {
    using type = T;
    static constexpr int index = Index, family = Family;
    static constexpr int size = Position || !Axes ? 0 : int(sizeof(T)); /* that each element moves */
    static constexpr bool position = Position;
    static constexpr unsigned axes = Axes;
    static constexpr uint64_t bit = uint64_t(1) << Index;
    template <class Record> static KG_MEMBER T &of(Record &record) { return record.*Member; }
};

template <class... Streams> struct streams {
    static constexpr int count = sizeof...(Streams);
    static constexpr int bytes = (0 + ... + Streams::size);
    static constexpr int bytes_along(KG_UNUSED unsigned axes) {
        return (0 + ... + (Streams::axes & axes ? Streams::size : 0));
    }
    static constexpr int widest() {
        int size = 0;
        ((size = larger(size, Streams::size)), ...);
        return size;
    }
    /* The members of a stream's family, if there are several and they move; else 0. */
    template <class Stream> static constexpr uint64_t family_of() {
        uint64_t family = (0 | ... | (Streams::family == Stream::family ? Streams::bit : 0));
        return Stream::size > 0 && family != Stream::bit ? family : 0;
    }
    static constexpr uint64_t in_families(KG_UNUSED int fewest, KG_UNUSED int most) {
        return (0 | ... |
                (bits_in(family_of<Streams>()) >= fewest && bits_in(family_of<Streams>()) <= most
                     ? Streams::bit
                     : 0));
    }
};

template <class Stage>
constexpr int stream_count = larger(1, Stage::loads::count + Stage::stores::count +
                                           Stage::finish_loads::count + Stage::finish_stores::count);

/* The layout that plan.h describes. */
template <class Stage> struct map_parameters {
    kg_cuda_plan plan;
    kg_cuda_axis axes[Stage::outer_axes + Stage::inner_axes];
    int64_t rows[KG_CUDA_STRIDES + Stage::outer_axes + Stage::inner_axes][stream_count<Stage>];
    alignas(8) typename Stage::env env;
};
template <class Stage> struct team_parameters : map_parameters<Stage> { kg_cuda_teamwork team; };
template <class Stage> struct scatter_parameters : team_parameters<Stage> { kg_cuda_scatter scatter; };
template <class Stage>
using parameters =
    either<Stage::kind == KG_STAGE_MAP, map_parameters<Stage>,
           either<Stage::kind == KG_STAGE_SCATTER, scatter_parameters<Stage>, team_parameters<Stage>>>;

template <class Stage>
constexpr bool has_taps = Stage::loads::in_families(most_packed + 1, KG_MAX_STREAMS) != 0;

/* What a skeleton would like a thread to hold. */
struct appetite {
    int loaded;      /* bytes for each element */
    int wanted;      /* bytes in flight that keep the memory busy */
    int most_loaded; /* bytes that fit in registers */
    int most_items, most_packs;
};

/* Full-width packs, and enough of them, as far as registers and the size of the unrolled code allow. */
template <class Stage> constexpr kg_cuda_shape shape_for(appetite want, int most_operations = 1024) {
    static_assert(sizeof(parameters<Stage>) <= 32764,
                  "an op's values must fit in a kernel's parameters: pass a large struct as an array, T[]");
    constexpr int fewest_items = 4;
    int widest = larger(Stage::loads::widest(), Stage::stores::widest());
    if (Stage::kind == KG_STAGE_SCAN)
        widest = larger(widest, larger(Stage::finish_loads::widest(), Stage::finish_stores::widest()));
    if (widest == 0) widest = 4;
    auto fits = [=](int items) {
        return items <= want.most_items && items * want.loaded <= want.most_loaded &&
               Stage::cost <= most_operations / items;
    };
    int items = 1, packs = 1;
    while (2 * items * widest <= KG_CUDA_PACK_BYTES && fits(2 * items)) items *= 2;
    int loaded = want.loaded ? want.loaded : widest;
    while ((packs * items * loaded < want.wanted || packs * items < fewest_items) &&
           packs < want.most_packs && fits(2 * packs * items))
        packs *= 2;

    kg_cuda_shape shape{};
    shape.thread_bits = thread_bits;
    shape.early = kg_can_start_early;
    shape.parameter_bytes = sizeof(parameters<Stage>);
    shape.outer_axes = Stage::outer_axes;
    shape.inner_axes = Stage::inner_axes;
    shape.packs = packs;
    shape.items = items;
    if (items > 1)
        shape.weavable =
            Stage::loads::in_families(2, most_packed) | Stage::stores::in_families(2, most_packed);
    shape.has_taps = has_taps<Stage>;
    return shape;
}

/* The base of a stage's traits. */
template <kg_stage_kind Kind, int OuterRank, int InnerRank, kg_batch_place Batch, int Cost> struct stage {
    static constexpr kg_stage_kind kind = Kind;
    static constexpr int cost = Cost;
    static constexpr bool has_outer = OuterRank > 0 || Batch == KG_BATCH_OUTER;
    /* As stream::axes. */
    static constexpr unsigned outer_mask = (2u << OuterRank) - 1, last_axis = 1u << OuterRank;
    static constexpr int outer_axes = larger(1, OuterRank + (Batch == KG_BATCH_OUTER ? KG_MAX_DIMS : 0));
    static constexpr int inner_axes =
        Kind == KG_STAGE_MAP || Kind == KG_STAGE_SEGMENTS || Kind == KG_STAGE_SCATTER
            ? 0
            : larger(1, InnerRank + (Batch == KG_BATCH_INNER ? KG_MAX_DIMS : 0));
};

KG_INLINE unsigned lane_in_warp() { return kg_thread() % KG_WARP; }
KG_INLINE unsigned warp_in_block() { return kg_thread() / KG_WARP; }

} // namespace kg
#endif
