// Thrust runs twice: as it comes, with cudaMalloc and cudaFree inside its algorithms, and with its temporary
// storage allocated beforehand. Neither waits more than it must.
#ifndef BENCH_THRUST_POLICY_CUH
#define BENCH_THRUST_POLICY_CUH
#include "device.cuh"

#include <thrust/execution_policy.h>

namespace bench {

// One allocator type serves both, so that each algorithm is compiled once.
class Temporaries {
  public:
    using value_type = char;

    Temporaries(bench_job &job, bool at_hand) : scratch(job), stream(job.stream), at_hand(at_hand) {}

    char *allocate(std::ptrdiff_t bytes) {
        if (at_hand) return scratch.take<char>(bytes);
        char *block;
        require(cudaMalloc(&block, bytes));
        return block;
    }

    void deallocate(char *block, size_t) {
        if (!at_hand) cudaFree(block);
    }

    auto policy() { return thrust::cuda::par_nosync(*this).on(stream); }

    Scratch scratch;

  private:
    cudaStream_t stream;
    bool at_hand;
};

template <void (*Run)(bench_job &, Temporaries &), bool AtHand> void with_temporaries(bench_job &job) {
    Temporaries temporaries(job, AtHand);
    Run(job, temporaries);
}

} // namespace bench

#define BENCH_THRUST_PEERS(workload, run)                                                                    \
    {&(workload), "Thrust", guarded<with_temporaries<run, false>>}, {                                        \
        &(workload), "Thrust+arena", guarded<with_temporaries<run, true>>                                    \
    }

#endif
