/* The compile-time description of a stage's accesses.
 *
 * An access group is accesses to one operand that move together: a lone access, a record of values that
 * usually lie side by side, such as a pixel's channels or a small matrix, or a stencil's taps.
 * gen/emit/access_groups.c forms the groups. Those with the same strides share a column in the kernel's table
 * of strides, and so their address arithmetic. */
#ifndef KGEN_KERNEL_CUDA_ACCESSES_H
#define KGEN_KERNEL_CUDA_ACCESSES_H
#include <kgen/kernel/cuda/plan.h>
#include <kgen/kernel/device.h>

namespace kg {

/* std::min and std::max would need <algorithm>, which is slow to compile. */
template <class T> constexpr T min(T a, T b) { return a < b ? a : b; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }

/* The largest power of 2, up to 16, that divides `Bytes`. */
template <int Bytes> constexpr int access_bytes = min(Bytes & -Bytes, KG_CUDA_VECTOR_BYTES);
/* The bytes of the largest record or struct that moves in wide pieces. More would not fit in registers. */
constexpr int largest_record = 512;
/* A record of up to so many members has lanes enough to make a vector of each. */
constexpr int most_channels = 4;

/* Access `Index` of its stage, which the body sees as `Member`. */
template <int Index, auto Member> struct access {
    static constexpr int index = Index;
    template <class Values> static KG_MEMBER auto &of(Values &values) { return values.*Member; }
};

/* Members that are `apart` each have vectors of their own, as has a lone access. A position is an index that
 * the body reads. It is computed like an address, and nothing is loaded. row_gathers.h loads from gathered
 * rows, which it locates by keys. */
enum class group_kind { position, apart, record, taps, row, key };

/* `Origin` is the access whose address a cursor keeps for the column. `Axes` has a bit for each axis that the
 * members depend on. */
template <int Number, int Column, int Origin, group_kind Kind, unsigned Axes, class T, class... Members>
struct access_group {
    using type = T;
    static constexpr int column = Column, origin = Origin, members = sizeof...(Members);
    static constexpr group_kind kind = Kind;
    static constexpr unsigned axes = Axes;
    static constexpr uint64_t bit = KG_CUDA_GROUP_BIT(Number);
    static constexpr uint32_t mask = (0 | ... | (Members::index < 32 ? 1u << Members::index % 32 : 0));
    /* The bytes moved for each element of the space, and those of them that lanes should make a vector of. */
    static constexpr int bytes = Kind == group_kind::position || !Axes ? 0 : members * int(sizeof(T));
    static constexpr int width =
        Kind == group_kind::record && members > most_channels ? bytes : bytes / members;
    /* Whether an element of the space is one run of bytes in a dense array. */
    static constexpr bool is_record =
        (Kind == group_kind::record || (Kind == group_kind::apart && members == 1)) && bytes > 0 &&
        bytes <= largest_record;

    /* Calls `visit(access, rank)` for each member. */
    template <class Visit> static KG_MEMBER void each(Visit visit) {
        int rank = 0;
        (visit(Members{}, rank++), ...);
    }
    static constexpr int first() {
        constexpr int indices[] = {Members::index...};
        return indices[0];
    }
    static constexpr int first_index = first();
    /* How far each member lies from the first. */
    struct offsets {
        int64_t of[members];
    };
    static KG_MEMBER offsets leads(const int64_t *bases) {
        return {{(Members::index == first_index ? 0 : bases[Members::index] - bases[first_index])...}};
    }
    static constexpr void describe(kg_cuda_access *table) {
        uint8_t rank = 0;
        ((table[Members::index] = {Column, Number, first_index, rank++, bytes > 0, is_record ? members : 0}),
         ...);
    }
};

template <class... Groups> struct accesses {
    static constexpr int count = (0 + ... + Groups::members);
    static constexpr int bytes = (0 + ... + Groups::bytes);
    static constexpr bool has_taps = (... || (Groups::kind == group_kind::taps));
    template <class Choice>
    static constexpr int bytes_of = (0 + ... + (Choice::template has<Groups> ? Groups::bytes : 0));
    static constexpr int bytes_along(KG_UNUSED unsigned axes) {
        return (0 + ... + (Groups::axes & axes ? Groups::bytes : 0));
    }
    static constexpr int widest(KG_UNUSED unsigned axes) {
        int width = 0;
        ((width = max(width, Groups::axes & axes ? Groups::width : 0)), ...);
        return width;
    }
    static constexpr uint64_t groups_ignoring(KG_UNUSED unsigned axes) {
        return (0 | ... | (Groups::axes & axes ? 0 : Groups::bit));
    }
    static constexpr int row_bytes = (0 + ... + (Groups::kind == group_kind::row ? Groups::bytes : 0));
    static constexpr int columns() {
        int end = 0;
        ((end = max(end, Groups::column + 1)), ...);
        return end;
    }
    static constexpr auto table() {
        struct {
            kg_cuda_access entries[max(1, count)];
        } all{};
        (Groups::describe(all.entries), ...);
        return all;
    }
};

template <class... A, class... B, class... C, class... D, class... E>
accesses<A..., B..., C..., D..., E...> joined(accesses<A...>, accesses<B...>, accesses<C...>, accesses<D...>,
                                              accesses<E...>);
template <class Stage>
using every_access =
    decltype(joined(typename Stage::loads{}, typename Stage::stores{}, typename Stage::epilogue_loads{},
                    typename Stage::epilogue_stores{}, typename Stage::keys{}));

template <class Stage> constexpr int access_count = max(1, every_access<Stage>::count);
template <class Stage> constexpr int column_count = max(1, every_access<Stage>::columns());
/* What the host knows of them. */
template <class Stage> constexpr auto access_table = every_access<Stage>::table();

} // namespace kg
#endif
