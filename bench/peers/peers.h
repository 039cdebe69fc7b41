/* The native peers. Each file exports one list, so that the slow CUDA ones compile side by side. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H
#include "rows.h"
#include "workloads/workloads.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const bench_peer bench_plain_peers[], bench_cub_peers[], bench_thrust_peers[], bench_cub_frame_peers[],
    bench_thrust_frame_peers[];

/* The lists that run in a setting, ended by NULL. */
const bench_peer *const *bench_peers(bench_setting setting);

#ifdef __cplusplus
}
#endif
#endif
