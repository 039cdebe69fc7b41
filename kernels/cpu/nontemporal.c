/* Non-temporal stores, which write whole cache lines to memory without reading them first. */
#include "kernels/cpu/moves.h"
#include "platform/settings.h"
#ifdef __x86_64__
#include <immintrin.h>
#endif

#ifdef __x86_64__
/* Outputs larger than the last-level cache would only evict each other. On Intel's servers a core reaches
 * that cache hardly faster than memory, so there the threshold follows the core's own L2. That holds from Ice
 * Lake on, which VBMI identifies; on earlier ones a single core's non-temporal stores are slower still. */
bool kg_should_bypass_cache(int64_t bytes, int threads) {
    enum { PAST_SHARED_CACHE = 32 << 20, PAST_OWN_CACHE = 4 << 20 };
    if (bytes < PAST_OWN_CACHE || kg_get_settings()->isa == KG_ISA_BASELINE) return false;
    bool slow_shared_cache = __builtin_cpu_is("intel") && __builtin_cpu_supports("avx512vbmi");
    return bytes >= PAST_SHARED_CACHE || (slow_shared_cache && threads && bytes / threads >= PAST_OWN_CACHE);
}

static KG_CPU_VECTOR void stream_vector(char *to, const char *from, size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(__m256i))
        _mm256_stream_si256((void *)(to + done), _mm256_loadu_si256((const void *)(from + done)));
}

static KG_CPU_WIDE void stream_wide(char *to, const char *from, size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(__m512i))
        _mm512_stream_si512((void *)(to + done), _mm512_loadu_si512(from + done));
}

/* Only whole cache lines are streamed, because a partial one would have to be merged in memory. */
void kg_copy_nontemporal(char *to, const char *from, size_t bytes) {
    size_t head = -(uintptr_t)to % KG_CACHE_LINE;
    if (head > bytes) head = bytes;
    size_t tail = (bytes - head) % KG_CACHE_LINE;
    if (head) memcpy(to, from, head);
    (kg_get_settings()->isa == KG_ISA_AVX512 ? stream_wide : stream_vector)(to + head, from + head,
                                                                            bytes - head - tail);
    if (tail) memcpy(to + bytes - tail, from + bytes - tail, tail);
}

void kg_nontemporal_fence(void) { _mm_sfence(); }
#else
bool kg_should_bypass_cache(KG_UNUSED int64_t bytes, KG_UNUSED int threads) { return false; }
void kg_copy_nontemporal(char *to, const char *from, size_t bytes) { memcpy(to, from, bytes); }
void kg_nontemporal_fence(void) {}
#endif
