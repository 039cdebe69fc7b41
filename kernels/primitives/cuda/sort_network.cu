/* Sorts rows that fit a block with a bitonic network in registers, so global memory is written only once. A
 * thread holds eight entries. Compare-exchanges happen within a thread, by shuffles within a warp, and
 * through shared memory beyond that. Each merge starts by comparing mirrored positions, so that all
 * comparisons have one direction. */
#include "kernels/primitives/cuda/sort_step.cuh"
#include "runtime/core/launch.h"

using namespace kg_sorting;

namespace {

constexpr int held_bits = 3, held = 1 << held_bits; /* a thread's entries, which are neighbours in its row */
constexpr unsigned min_threads = 128, max_threads = KG_LONGEST_NETWORK_ROW / held;

/* A code with its index, which breaks ties and so keeps the sort stable. */
struct narrow_entry {
    uint64_t bits;
    static KG_MEMBER narrow_entry of(uint64_t code, uint32_t index) { return {code << 32 | index}; }
    KG_MEMBER uint32_t index() const { return uint32_t(bits); }
    KG_MEMBER bool operator<(const narrow_entry &other) const { return bits < other.bits; }
};
struct wide_entry {
    uint32_t high, low, position; /* with no padding, a block's entries fit its shared memory */
    static KG_MEMBER wide_entry of(uint64_t code, uint32_t index) {
        return {uint32_t(code >> 32), uint32_t(code), index};
    }
    KG_MEMBER uint32_t index() const { return position; }
    KG_MEMBER uint64_t code() const { return uint64_t(high) << 32 | low; }
    KG_MEMBER bool operator<(const wide_entry &other) const {
        return code() < other.code() || (code() == other.code() && position < other.position);
    }
};

struct network_job {
    sort_step step;
    int64_t rows;
    int team_bits; /* log2 of the threads on one row */
};

template <class Entry> struct network {
    Entry own[held];

    static KG_MEMBER Entry *shared() { return reinterpret_cast<Entry *>(kg_dynamic_shared()); }

    /* Compare-exchanges each entry with the one whose index differs in `mask`. */
    KG_MEMBER void order_own(int mask) {
        KG_UNROLL
        for (int i = 0; i < held; i++) {
            if ((i ^ mask) < i) continue;
            Entry first = own[i], second = own[i ^ mask];
            bool swap = second < first;
            own[i] = swap ? second : first;
            own[i ^ mask] = swap ? first : second;
        }
    }

    /* The half-cleaners within a thread, from `distance` down. */
    KG_MEMBER void clean_own(int distance) {
        KG_UNROLL
        for (int bit = held_bits - 1; bit >= 0; bit--)
            if (1 << bit <= distance) order_own(1 << bit);
    }

    /* Compare-exchanges with the thread whose index differs in `mask`, taking its entries in reverse if
     * `Mirrored`. */
    template <bool Mirrored> KG_MEMBER void order_across(unsigned mask) {
        Entry theirs[held];
        if (mask < KG_WARP) {
            KG_UNROLL
            for (int i = 0; i < held; i++) theirs[i] = kg_shuffle_xor(own[i], mask);
        } else {
            KG_UNROLL
            for (int i = 0; i < held; i++) shared()[i * kg_block_threads() + kg_thread()] = own[i];
            kg_sync_block();
            KG_UNROLL
            for (int i = 0; i < held; i++)
                theirs[i] = shared()[i * kg_block_threads() + (kg_thread() ^ mask)];
            kg_sync_block();
        }
        bool keeps_min = kg_thread() < (kg_thread() ^ mask);
        KG_UNROLL
        for (int i = 0; i < held; i++) {
            const Entry &other = theirs[Mirrored ? held - 1 - i : i];
            if ((other < own[i]) == keeps_min) own[i] = other;
        }
    }

    KG_MEMBER void sort(unsigned team) {
        KG_UNROLL
        for (int bit = 1; bit <= held_bits; bit++) {
            order_own((1 << bit) - 1);
            clean_own((1 << bit) / 4);
        }
        KG_NO_UNROLL
        for (unsigned span = 2; span <= team; span *= 2) {
            order_across<true>(span - 1);
            KG_NO_UNROLL
            for (unsigned distance = span / 4; distance; distance /= 2) order_across<false>(distance);
            clean_own(held / 2);
        }
    }

    /* Entries past the row's end have the highest code and index, so they stay there. */
    KG_MEMBER void sort_row(const network_job &job, int64_t number) {
        const sort_step &s = job.step;
        const kg_extent &along = s.axes[s.rank - 1];
        const unsigned team = 1u << job.team_bits, rank = kg_thread() & (team - 1);
        element row = find(s, number < job.rows ? number * along.capacity : 0);
        uint32_t length = number < job.rows && row.live ? uint32_t(kg_live(along)) : 0;
        KG_UNROLL
        for (int i = 0; i < held; i++) {
            uint32_t index = i * team + rank;
            own[i] = Entry::of(index < length ? encode(s.keys, load_key(s, row, index)) : s.keys.mask, index);
        }
        sort(team);

        /* Transpose through shared memory, so that the stores coalesce. */
        uint16_t *origins = reinterpret_cast<uint16_t *>(shared()) + (kg_thread() - rank) * held;
        KG_UNROLL
        for (int i = 0; i < held; i++) origins[rank * held + i] = uint16_t(own[i].index());
        kg_sync_block();
        if (has_word_values(s)) {
            KG_UNROLL
            for (int i = 0; i < held; i++) {
                uint32_t index = i * team + rank;
                if (index < length) write_result<true>(s, row, index, origins[index]);
            }
        } else {
            KG_NO_UNROLL
            for (uint32_t index = rank; index < length; index += team)
                write_result(s, row, index, origins[index]);
        }
        kg_sync_block();
    }
};

} // namespace

template <class Entry> KG_KERNEL(max_threads) kg_sort_by_network(KG_PARAMETERS(network_job) job) {
    kg_await_earlier_work();
    const int64_t block_rows = kg_block_threads() >> job.team_bits;
    KG_NO_UNROLL
    for (int64_t first = kg_block_x() * block_rows; first < job.rows; first += kg_blocks_x() * block_rows)
        network<Entry>().sort_row(job, first + (kg_thread() >> job.team_bits));
}

kg_status kg_sorting::sort_by_network(kg_scope *scope, const sort_step &step, int key_bits) {
    const int64_t length = step.axes[step.rank - 1].capacity;
    network_job job{step, step.total / length, 0};
    while (held << job.team_bits < length) job.team_bits++;
    const unsigned team = 1u << job.team_bits, threads = team > min_threads ? team : min_threads;
    const int64_t blocks = (job.rows - 1) / (threads / team) + 1;
    const bool wide = key_bits > 32;
    kg_launch_shape shape = {uint32_t(blocks < INT32_MAX ? blocks : INT32_MAX), 1, threads,
                             uint32_t(threads * held * (wide ? sizeof(wide_entry) : sizeof(narrow_entry))),
                             kg_can_start_early};
    return kg_launch(scope,
                     wide ? KG_KERNEL_HANDLE(kg_sort_by_network<wide_entry>)
                          : KG_KERNEL_HANDLE(kg_sort_by_network<narrow_entry>),
                     shape, &job);
}
