/* The compile-time description of a stage, which generated code gives to a skeleton, and the number of
 * elements that each thread takes as a result. */
#ifndef KGEN_KERNEL_CUDA_STAGE_H
#define KGEN_KERNEL_CUDA_STAGE_H
#include <kgen/kernel/cuda/accesses.h>
#include <kgen/kernel/cuda/contraction_plan.h>
#include <kgen/kernel/cuda/scatter_plan.h>
#include <type_traits>

namespace kg {

#ifdef KG_SIMULATED
/* Tiny sizes, so that small tests reach every boundary. */
constexpr int thread_bits = 6, row_thread_bits = 7, look_back_bits = 2, staging_bytes = 64,
              private_bytes = 1024, piece_rows = 6;
constexpr int thread_segment = 4, group_segment = 16, warp_segment = 96, shortest_piece = 128;
constexpr int flush_period = 2, slots_ahead = 2, patience = 8;
constexpr int flushed_depth = 32, untiled_term_cost = 100000;
#else
constexpr int thread_bits = 8;       /* log2 of the threads in a block */
constexpr int row_thread_bits = 9;   /* the same for the largest blocks of rows.h */
constexpr int look_back_bits = 5;    /* log2 of the radix of the look-back's tree */
constexpr int slots_ahead = 192;     /* how many blocks ahead a look-back's slot is prefetched */
constexpr int staging_bytes = 128;   /* of shared memory, for each thread of a scan or filter */
constexpr int private_bytes = 32768; /* the largest scatter target that an ordinary block privatises */
constexpr int piece_rows = 32;       /* of a group, that one thread of row_groups.h combines */
/* The longest range that ranges.h gives to one thread, to eight and to a warp. */
constexpr int thread_segment = 32, group_segment = 256, warp_segment = 4096;
constexpr int shortest_piece = 16384; /* the part of a range that is worth a block of its own */
constexpr int patience = 256;         /* polls after which rows.h takes a block not to have started */
constexpr int flush_period = 32;      /* partial sums in the lower level of an `accumulator` */
constexpr int flushed_depth = 512;    /* the same for the terms of a contraction, without tensor cores */
constexpr int untiled_term_cost = 12; /* what a term costs a plain reduction, besides its arithmetic */
#endif
constexpr int transposition_memory = 24 << 10; /* of a block. A map of larger records has smaller blocks */
constexpr unsigned threads = 1u << thread_bits, warps = threads / KG_WARP;
/* As many blocks as are wanted on a multiprocessor, or as it holds. */
constexpr int at_most(int blocks) { return min(blocks, kg_resident_threads / int(threads)); }

enum class scatter_op { assign_, add_, mul_, min_, max_, and_, or_, xor_ };

/* A scatter updates items of 1 or 2 bytes by compare-and-swap on the word around them. */
template <class Scatter>
constexpr bool swaps_words = sizeof(typename Scatter::item) < 4 && Scatter::op != scatter_op::assign_;

template <class... Scatters> struct scatter_list {
    static constexpr int count = sizeof...(Scatters);
    static constexpr bool has_details =
        (... || (Scatters::accumulates || Scatters::contends || swaps_words<Scatters>));
};

/* The layout that plan.h describes. */
template <class Stage> struct map_parameters {
    kg_cuda_plan plan;
    union {
        kg_cuda_axis axes[Stage::outer_axes + Stage::inner_axes];
        kg_cuda_halo_axis halo[Stage::outer_axes];
    };
    int64_t bases[access_count<Stage>];
    int64_t rows[KG_CUDA_STRIDES + Stage::outer_axes + Stage::inner_axes][column_count<Stage>];
    alignas(8) typename Stage::env env;
};
template <class Stage> struct team_parameters : map_parameters<Stage> { kg_cuda_team team; };
template <class Stage> struct contraction_parameters : team_parameters<Stage> {
    kg_cuda_contraction contraction;
};
template <class Stage> struct mapped_parameters : contraction_parameters<Stage> {
    kg_cuda_tensor_map tensor_maps[2];
};
template <class Stage> struct rescaling_parameters : map_parameters<Stage> { kg_cuda_rescaled_call call; };
template <class Stage> struct scatter_parameters : map_parameters<Stage> {
    kg_cuda_scatters scatters;
    kg_cuda_scatter_target targets[Stage::scatters::count];
};
template <class Stage> struct detailed_parameters : scatter_parameters<Stage> {
    kg_cuda_scatter_details details[Stage::scatters::count];
};
template <class Stage> struct group_parameters : detailed_parameters<Stage> { kg_cuda_groups groups; };

template <class Stage, kg_stage_kind Kind = Stage::kind> struct parameters_of {
    using type = std::conditional_t<
        Kind == KG_STAGE_MAP, map_parameters<Stage>,
        std::conditional_t<
            Stage::contracts,
            std::conditional_t<Stage::maps_operands, mapped_parameters<Stage>, contraction_parameters<Stage>>,
            std::conditional_t<Stage::rescales, rescaling_parameters<Stage>, team_parameters<Stage>>>>;
};
template <class Stage> struct parameters_of<Stage, KG_STAGE_SCATTER> {
    using type =
        std::conditional_t<Stage::groups, group_parameters<Stage>,
                           std::conditional_t<Stage::scatters::has_details, detailed_parameters<Stage>,
                                              scatter_parameters<Stage>>>;
};
template <class Stage> using parameters = typename parameters_of<Stage>::type;

template <class Stage> constexpr bool has_taps = Stage::loads::has_taps;

/* A skeleton's limits on the data that one thread holds. */
struct register_budget {
    int loaded;     /* bytes loaded for each element */
    int wanted;     /* bytes in flight for each thread that saturate the memory */
    int max_loaded; /* bytes that fit in registers */
    int max_lanes, max_vectors;
    unsigned axes = ~0u; /* that lanes may lie along */
    int widest = 0;      /* of what they move besides the accesses */
};

/* Chooses the lanes that make the widest access 16 bytes, and then enough vectors to hide the memory's
 * latency. The register budget and the size of the unrolled code, `max_operations`, limit both. */
template <class Stage> constexpr kg_cuda_shape shape_for(register_budget want, int max_operations = 1024) {
    static_assert(sizeof(parameters<Stage>) <= 32764,
                  "an op's values must fit in a kernel's parameters: pass a large struct as an array, T[]");
    constexpr int min_lanes = 4;
    unsigned axes = Stage::inner_axes ? Stage::inner_mask : want.axes;
    int widest = max(want.widest, max(Stage::loads::widest(axes), Stage::stores::widest(axes)));
    if (Stage::kind == KG_STAGE_SCAN)
        widest = max(widest, max(Stage::epilogue_loads::widest(axes), Stage::epilogue_stores::widest(axes)));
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
    shape.columns = column_count<Stage>;
    shape.has_taps = has_taps<Stage>;
    shape.speculates = Stage::gathers_speculatively;
    return shape;
}

/* The base of a stage's traits. */
template <kg_stage_kind Kind, int OuterRank, int InnerRank, kg_batch_place Batch, int Cost> struct stage {
    static constexpr kg_stage_kind kind = Kind;
    static constexpr int cost = Cost;
    /* The body does no harm at a position past the edge, which then need not be clamped. */
    static constexpr bool takes_any_position = false;
    static constexpr bool is_specialisation = false, contracts = false, rescales = false,
                          maps_operands = false, seeks = false;
    /* It has a speculative body, and that one needs kg_cuda_plan.speculates. */
    static constexpr bool speculates = false, gathers_speculatively = false;
    static constexpr bool fails_by_row_or_column = false; /* and never by the two together */
    static constexpr bool has_outer = OuterRank > 0 || Batch == KG_BATCH_OUTER;
    static constexpr unsigned row_axis = 0; /* the bit of the axis along gathered rows, in a reduction */
    /* Masks over access_group::axes, in which bit 0 is the batch and bit 1 + a is axis a. */
    static constexpr unsigned inner_mask =
        ((1u << InnerRank) - 1) << (OuterRank + 1) | (Batch == KG_BATCH_INNER);
    static constexpr unsigned outer_mask = ~inner_mask;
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

/* Every kernel begins and ends with these. An interior that follows its halo need not wait, since the two
 * touch different elements, and the halo has waited before it let the interior start. But the interior must
 * not end first, or later work might start too soon. */
template <class Stage> KG_INLINE bool follows_halo(const map_parameters<Stage> &p) {
    return Stage::is_specialisation && p.plan.follows_halo;
}
template <class Stage> KG_INLINE void begin_kernel(const map_parameters<Stage> &p) {
    if (!follows_halo(p)) kg_await_earlier_work();
}
template <class Stage> KG_INLINE void end_kernel(const map_parameters<Stage> &p) {
    if (follows_halo(p) && kg_block_x() == 0) kg_await_earlier_work();
}

KG_INLINE unsigned lane_in_warp() { return kg_thread() % KG_WARP; }
KG_INLINE unsigned warp_in_block() { return kg_thread() / KG_WARP; }

} // namespace kg
#endif
