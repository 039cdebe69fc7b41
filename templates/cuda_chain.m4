m4_divert(-1)
Lays out a chain of stages that a GPU runs in one launch: its description for kgen/kernel/cuda/chain.h, its kernel, and
the table from which the runtime plans that.

m4_define(`M_cuda_chain', `m4_dnl
struct M_chain_name()_environments {
    M_chain_environments
};
using M_chain_name()_skeleton = kg::chain<M_chain_rank, M_chain_is_periodic, M_chain_address_count, M_chain_name()_environments,
    kg::list<M_chain_arrays>,
    M_chain_passes>;
KG_KERNEL(kg::threads, kg::chain_blocks)
M_chain_name()(KG_PARAMETERS(M_chain_name()_skeleton::parameters) p) {
    M_chain_name()_skeleton::run(p);
}
static const kg_chain_array_def M_chain_name()_arrays[] = {M_chain_operands};
static const kg_chain_strip_def M_chain_name()_strips[] = {M_chain_strips};
static const kg_chain_address_def M_chain_name()_addresses[] = {M_chain_addresses};
extern "C" const struct kg_cuda_chain M_chain_name()_cuda = M_chain_name()_skeleton::describe(
    KG_KERNEL_HANDLE(M_chain_name), M_chain_name()_arrays, M_chain_name()_strips, M_chain_name()_addresses);
')
m4_divert(0)m4_dnl
