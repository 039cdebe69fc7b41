m4_divert(-1)
Lays out a stage for CUDA: a struct of traits that names its types and functions, the kernels that hand that to its
skeleton in kgen/kernel/cuda/, and the table from which the runtime plans a launch.

M_cuda_own(suffix): one of the names that belong to the stage.
m4_define(`M_cuda_own', `M_stage_name()_$1')
m4_define(`M_cuda_skeleton', `kg::M_stage_skeleton<M_cuda_own(`traits')>')

M_cuda_members(record): the types, constants and functions of a stage, phase or scatter.
m4_define(`M_cuda_members', `M_each(`$1_types', `
    using M_trait_name = M_trait_value;')M_each(`$1_constants', `
    static constexpr M_trait_type M_trait_name = M_trait_value;')M_each(`$1_functions', `
    template <class... A> M_trait_linkage auto M_trait_name()(const M_cuda_own(`env') &e, A... a) {
        return M_trait_value()(&e, kg_math{M_stage_math, nullptr}, a...);
    }')')

The environment with every count read from memory once, for a kernel that calls the body in a long loop.
m4_define(`M_cuda_settled', `
    static KG_MEMBER env settled(env e) {M_each(`stage_extents', `
        e.M_extent_name = {kg_live(e.M_extent_name), nullptr};')
        return e;
    }')

The body, except that a bad index is not reported: it only leaves its site in bad_site.
m4_define(`M_cuda_quiet_body', `
    template <class... A> static KG_MEMBER auto quiet_body(const env &e, int &bad_site, A... a) {
        return M_cuda_own(`body')(&e, kg_math{M_stage_math, &bad_site}, a...);
    }')

The body, except that gathers or divisions have no branch. It sets failed if its result may be wrong.
m4_define(`M_cuda_speculative_body', `
    static constexpr bool speculates = true;
    template <class... A> static KG_MEMBER auto speculative_body(const env &e, bool &failed, A... a) {
        int bad_site = -1;
        auto out = M_cuda_own(M_stage_speculative_name)(
            &e, kg_math{M_stage_math, &bad_site, M_if(M_stage_fast_paths, `&failed', `nullptr')}, a...);
        failed |= bad_site >= 0;
        return out;
    }')

The same for the terms of a phase.
m4_define(`M_cuda_speculative_value', `
    template <class... A> static KG_MEMBER auto speculative_value(const M_cuda_own(`env') &e, bool &failed, A... a) {
        return M_cuda_own(`value`'M_phase_number()')(&e, kg_math{M_stage_math, nullptr, &failed}, a...);
    }')

The offsets of gathered rows. A bad index only leaves its site in bad_site.
m4_define(`M_cuda_locate', `
    template <class... A> static KG_MEMBER auto locate(const env &e, int &bad_site, A... a) {
        return M_cuda_own(`locate')(&e, kg_math{M_stage_math, &bad_site}, a...);
    }')

m4_define(`M_cuda_traits', `M_each(`stage_phases', `m4_dnl
struct M_cuda_own(`phase`'M_phase_number') {M_cuda_members(`phase')
    static constexpr bool speculates = M_if(M_phase_speculates, `true', `false');`'M_if(M_phase_speculates, `M_cuda_speculative_value')
    static KG_MEMBER state &accumulator(M_cuda_own(`carry') &carry) { return carry.accumulator`'M_phase_number; }
};
')M_each(`stage_scatters', `m4_dnl
struct M_cuda_own(`scatter`'M_scatter_number') {M_cuda_members(`scatter')
};
')m4_dnl
struct M_cuda_own(`traits') : M_stage_base {M_cuda_members(`stage')`'m4_dnl
M_if(M_stage_settles, `M_cuda_settled')`'M_if(M_stage_quiet, `M_cuda_quiet_body')`'m4_dnl
M_if(M_stage_speculates, `M_cuda_speculative_body')`'M_if(M_stage_locates, `M_cuda_locate')
};
')

The kernels of a contraction or a rescaling, one for each shape of tile, and their table.
m4_define(`M_cuda_tiled', `M_cuda_skeleton::kernel<M_tile_number>')
m4_define(`M_cuda_tiles', `M_each(`stage_tiles', `m4_dnl
KG_KERNEL(M_cuda_tiled::threads, M_cuda_tiled::resident)
M_cuda_own(`tile`'M_tile_number()')(KG_PARAMETERS(kg::parameters<M_cuda_own(`traits')>) p) {
    kg::begin_kernel(p);
    M_cuda_tiled::run(p);
}
')m4_dnl
static const struct kg_cuda_tiles M_cuda_own(`tiles') = M_cuda_skeleton::describe_tiles(
    M_stage_helpers()M_each(`stage_tiles', `,
    M_cuda_tiled::describe(KG_KERNEL_HANDLE(M_cuda_own(`tile`'M_tile_number()')))'));
')

m4_define(`M_cuda_stage', `M_if(M_stage_has_traits, `M_cuda_traits')`'M_each(`stage_kernels', `m4_dnl
KG_KERNEL(1 << M_cuda_skeleton::shape.thread_bits, M_cuda_skeleton::resident`'m4_ifelse(M_kernel_suffix, `_columns', `_column')_blocks)
M_stage_name()M_kernel_suffix()(KG_PARAMETERS(kg::parameters<M_cuda_own(`traits')>) p) {
    kg::begin_kernel(p);
    M_cuda_skeleton::run`'M_kernel_suffix()(p);
    kg::end_kernel(p);
}
')M_if(M_count(`stage_tiles'), `M_cuda_tiles')`'M_if(M_stage_follows_windows, `m4_dnl
using M_cuda_own(`pair') = kg::windows_with_halo<M_stage_interior()_traits, M_cuda_own(`traits')>;
KG_KERNEL(1 << M_cuda_own(`pair')::thread_bits, M_cuda_own(`pair')::resident_blocks)
M_cuda_own(`with_interior')(KG_PARAMETERS(M_cuda_own(`pair')::both) p) {
    kg_await_earlier_work();
    M_cuda_own(`pair')::run(p);
}
')m4_dnl
extern "C" const struct kg_cuda_kernels M_cuda_own(`cuda') = {
    M_stage_handles,
    &kg_cuda_`'M_stage_skeleton()_driver, M_if(M_stage_has_traits, `kg::access_table<M_cuda_own(`traits')>.entries, M_cuda_skeleton::shape', `nullptr, {}'),
    M_if(M_count(`stage_tiles'), `&M_cuda_own(`tiles')', `nullptr')};
')
m4_divert(0)m4_dnl
