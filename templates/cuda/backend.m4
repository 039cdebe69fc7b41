m4_divert(-1)
The CUDA back end. For each stage: a struct of traits that names its printed types and functions, a kernel that
hands them to the skeleton of its kind in kgen/kernel/cuda/, and the table that the runtime plans with.

m4_define(`M_cuda_prelude', `#include <kgen/kernel/cuda/skeletons.h>
')

M_cuda_own(suffix): one of the names that belong to the stage.
m4_define(`M_cuda_own', `M_stage_name()_$1')

M_cuda_function(member, printed function, whether it stays out of line)
m4_define(`M_cuda_function', `template <class... A> M_if(`$3', `KG_OUTLINE', `static KG_MEMBER') auto $1(const M_cuda_own(`env') &e, A... a) {
        return M_cuda_own(`$2')(&e, kg_math{M_stage_math, nullptr}, a...);
    }')

M_cuda_accesses(member, record, list)
m4_define(`M_cuda_accesses', `using $1 = kg::accesses<M_each(`$3', `
        kg::access<M_access_index, M_access_type, &M_cuda_own(`$2')::s`'M_access_index, M_access_position, M_access_group, M_access_axes>', `,')>;')

M_cuda_monoid(suffix)
m4_define(`M_cuda_monoid', `using state = M_cuda_own(`state$1');
    M_cuda_function(`identity', `identity$1')
    M_cuda_function(`combine', `combine$1', M_stage_expensive_combine)')

m4_define(`M_cuda_epilogue', `using epilogue_in = M_cuda_own(`epilogue_in');
    M_cuda_function(`epilogue', `epilogue')')

m4_define(`M_cuda_settled', `static KG_MEMBER env settled(env e) {M_each(`stage_extents', `
        e.M_extent_name = {kg_live(e.M_extent_name), nullptr};')
        return e;
    }')

The body, but a bad index only leaves its site in bad_site.
m4_define(`M_cuda_quiet_body', `template <class... A> static KG_MEMBER auto quiet_body(const env &e, int &bad_site, A... a) {
        return M_cuda_own(`body')(&e, kg_math{M_stage_math, &bad_site}, a...);
    }')

What each kind adds to the traits.
m4_define(`M_cuda_traits_map', `
    static constexpr bool separable = M_if(M_stage_separable, `true', `false');')
m4_define(`M_cuda_traits_reduce', `
    M_cuda_monoid()
    M_cuda_epilogue')
m4_define(`M_cuda_traits_segments', `M_cuda_traits_reduce
    M_cuda_function(`range', `range')
    M_cuda_settled
    M_cuda_quiet_body')
m4_define(`M_cuda_traits_scan', `M_cuda_traits_reduce
    static constexpr bool exclusive = M_if(M_stage_exclusive, `true', `false');')
m4_define(`M_cuda_traits_filter', `M_if(M_count(`stage_fields'), `M_cuda_traits_reduce')
    static constexpr bool reduces = M_if(M_count(`stage_fields'), `true', `false');
    using item = M_stage_item_type;')
m4_define(`M_cuda_traits_scatter', `
    using item = M_stage_item_type;
    static constexpr kg::scatter_op op = kg::scatter_op::M_stage_scatter_op()_;
    static constexpr int target_rank = M_stage_target_rank;
    static constexpr bool ranged = M_if(M_stage_ranged, `true', `false');
    static constexpr bool combining = M_if(M_stage_combining, `true', `false');
    static constexpr bool packed = M_if(M_stage_packed, `true', `false');
    static constexpr bool accumulates = M_if(M_stage_accumulates, `true', `false');
    static constexpr bool merges = M_if(M_stage_merges, `true', `false');
    M_cuda_quiet_body()M_if(M_stage_accumulates, `
    static constexpr kg_accumulator_def places = M_cuda_own(`accumulator');')M_if(M_stage_merges, `
    M_cuda_function(`merge', `merge')')M_if(M_stage_ranged, `
    M_cuda_function(`range', `range')')M_if(M_stage_combining, `
    M_cuda_function(`neutral', `neutral')')')
m4_define(`M_cuda_traits_rows', `
    M_cuda_epilogue
    M_cuda_settled
    using carry = M_cuda_own(`carry');
    using phases = kg::phases<M_each(`stage_phases', `M_cuda_own(`phase`'M_phase_index')', `, ')>;')

m4_define(`M_cuda_phase', `struct M_cuda_own(`phase`'M_phase_index') {
    M_cuda_monoid(M_phase_index)
    M_cuda_function(`value', `value'M_phase_index)
    static KG_MEMBER state &accumulator(M_cuda_own(`carry') &carry) { return carry.accumulator`'M_phase_index; }
};
')

m4_define(`M_cuda_skeleton', `kg::M_stage_kind<M_cuda_own(`traits')>')
m4_define(`M_cuda_enum', `KG_$1_`'m4_translit(`$2', `a-z', `A-Z')')

M_cuda_kernel(name, member of the skeleton)
m4_define(`M_cuda_kernel', `KG_KERNEL(1 << M_cuda_skeleton::shape.thread_bits, M_cuda_skeleton::resident_blocks)
$1(KG_PARAMETERS(kg::parameters<M_cuda_own(`traits')>) p) {
    kg_await_earlier_work();
    M_cuda_skeleton::$2(p);
}
')

Some kinds have further kernels, for many short rows, for long ones, and for a table of accumulators.
m4_define(`M_cuda_has_short', `m4_ifelse(m4_index(`reduce scan rows', M_stage_kind), -1, 0, M_stage_batch, `outer', 1, M_stage_outer_rank)')
m4_define(`M_cuda_has_long', `m4_ifelse(M_stage_kind, `rows', 1, 0)')
m4_define(`M_cuda_has_table', `M_stage_accumulates')
m4_define(`M_cuda_further', `M_if(M_cuda_has_$1, `M_cuda_kernel(M_cuda_own(`$1'), `run_$1')')')
m4_define(`M_cuda_handle', `M_if(M_cuda_has_$1, `KG_KERNEL_HANDLE(M_cuda_own(`$1'))', `nullptr')')

m4_define(`M_cuda_generated', `m4_ifelse(M_stage_kind, `rows', `M_each(`stage_phases', `M_cuda_phase', `')')m4_dnl
struct M_cuda_own(`traits')
    : kg::stage<M_cuda_enum(`STAGE', M_stage_kind), M_stage_outer_rank, M_stage_inner_rank, M_cuda_enum(`BATCH', M_stage_batch), M_stage_cost> {
    using env = M_cuda_own(`env');
    using in = M_cuda_own(`in');
    M_cuda_accesses(`loads', `in', `stage_loads')
    M_cuda_accesses(`stores', `out', `stage_stores')
    M_cuda_accesses(`epilogue_loads', `epilogue_in', `stage_epilogue_loads')
    M_cuda_accesses(`epilogue_stores', `epilogue_out', `stage_epilogue_stores')
    M_cuda_function(`body', `body')`'m4_indir(`M_cuda_traits_'M_stage_kind)
};
M_cuda_kernel(M_stage_name, `run')`'M_cuda_further(`short')M_cuda_further(`long')M_cuda_further(`table')m4_dnl
extern "C" const struct kg_cuda_kernels M_cuda_own(`cuda') = {
    KG_KERNEL_HANDLE(M_stage_name), M_cuda_handle(`short'), M_cuda_handle(`long'), M_cuda_handle(`table'),
    &kg_cuda_`'M_stage_kind()_driver, M_cuda_skeleton::shape};
')

m4_define(`M_cuda_sort', `extern "C" const struct kg_cuda_kernels M_cuda_own(`cuda') = {nullptr, nullptr, nullptr, nullptr, &kg_cuda_sort_driver, {}};
')

m4_define(`M_cuda_stage', `m4_ifelse(M_stage_kind, `sort', `M_cuda_sort', `M_cuda_generated')')
m4_divert(0)m4_dnl
