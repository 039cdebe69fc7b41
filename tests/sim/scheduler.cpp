/* Runs a grid, with a few blocks resident and their warps in a seeded order. A warp keeps running until all
 * its lanes wait, so it gets as far ahead of the others as a missing barrier allows. A thread needs a stack
 * of its own only while it waits: one that runs to its end hands its stack straight to the next. */
#include "fiber.h"
#include "machine.h"
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sim/control.h>

namespace sim {

place here;

namespace {

constexpr unsigned lanes = 32, max_resident = 6, slot_bytes = 32, fence_bytes = 64;
constexpr size_t static_limit = 48 << 10;
constexpr unsigned char unset = 0xCD;
constexpr long patience = 20'000'000; /* pauses in a row, with no thread ending */

struct block;

struct warp {
    block *owner;
    uint32_t alive, ready, at_exchange, at_barrier; /* sets of lanes */
    unsigned exchanges;
    uint32_t votes, ballot;
    fiber *stacks[lanes];
    /* Two sets, since a lane may offer its next value before the others have read its last. */
    unsigned char slots[2][lanes][slot_bytes];
};

struct block {
    unsigned x, y, alive, at_barrier;
    bool any, any_result;
    warp warps[1024 / lanes];
    alignas(256) unsigned char statics[static_limit + fence_bytes];
    /* Aligned to 16 bytes and no more, as promised. */
    alignas(32) unsigned char padded_dynamic[16 + shared_per_block + fence_bytes];
    unsigned char *dynamic() { return padded_dynamic + 16; }
};

struct shared_variable {
    const void *key;
    size_t offset;
};

struct grid {
    const kernel *code;
    const void *parameters;
    uint64_t admitted;
    unsigned resident, warps, pace; /* pace: 1 or 31, the step from lane to lane */
    unsigned yield_odds;
    long pauses;
    size_t static_bytes;
    std::vector<shared_variable> variables;
} running;

block *blocks;
warp *current;
unsigned lane;
fiber host, *active = &host;
auto &spare_fibers = *new std::vector<fiber *>; /* never destroyed, so that a leak checker can reach them */
uint64_t random_state = getenv("KG_SIM_SEED") ? strtoull(getenv("KG_SIM_SEED"), nullptr, 0) : 1;

unsigned random_below(unsigned limit) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return unsigned((random_state >> 32) * limit >> 32);
}

void admit(block &b) {
    const launch_shape &shape = here.shape;
    if (running.admitted == uint64_t(shape.blocks_x) * shape.blocks_y) return;
    b.x = unsigned(running.admitted % shape.blocks_x);
    b.y = unsigned(running.admitted++ / shape.blocks_x);
    b.alive = shape.threads;
    memset(b.statics, unset, running.static_bytes);
    memset(b.dynamic(), unset, shape.shared_bytes + fence_bytes);
    for (unsigned w = 0; w < running.warps; w++) {
        b.warps[w].owner = &b;
        b.warps[w].alive = b.warps[w].ready =
            UINT32_MAX >> (lanes - std::min(lanes, shape.threads - w * lanes));
    }
}

void retire(block &b) {
    const unsigned char *fence = b.dynamic() + here.shape.shared_bytes;
    if (std::count(fence, fence + fence_bytes, unset) != fence_bytes)
        die("a block wrote past its dynamic shared memory");
    admit(b);
}

warp *pick_warp() {
    unsigned b = random_below(running.resident), w = random_below(running.warps);
    for (unsigned i = 0; i < running.resident; i++, b = b + 1 < running.resident ? b + 1 : 0)
        for (unsigned j = 0; blocks[b].alive && j < running.warps; j++, w = w + 1 < running.warps ? w + 1 : 0)
            if (blocks[b].warps[w].ready) return &blocks[b].warps[w];
    for (unsigned i = 0; i < running.resident; i++)
        if (blocks[i].alive)
            die("deadlock: some lanes of a warp wait at a barrier, and others at an exchange");
    return nullptr;
}

/* Chooses the thread to run next. False when the grid is done. */
bool pick_thread(bool leave_warp) {
    if (leave_warp || !current->ready) {
        current = pick_warp();
        if (!current) return false;
        if (leave_warp) lane = random_below(lanes);
        here.block_x = current->owner->x;
        here.block_y = current->owner->y;
    }
    do lane = (lane + running.pace) % lanes;
    while (!(current->ready >> lane & 1));
    here.thread = unsigned(current - current->owner->warps) * lanes + lane;
    return true;
}

void resume(fiber *next) {
    fiber *previous = active;
    active = next;
    if (next != previous) switch_fiber(previous, next);
}

void release_exchange(warp &w) {
    if (!w.at_exchange || w.at_exchange != w.alive) return;
    w.ready = std::exchange(w.at_exchange, 0);
    w.ballot = std::exchange(w.votes, 0);
    w.exchanges++;
}

void release_barrier(block &b) {
    if (!b.at_barrier || b.at_barrier != b.alive) return;
    b.at_barrier = 0;
    b.any_result = std::exchange(b.any, false);
    for (unsigned w = 0; w < running.warps; w++) b.warps[w].ready = std::exchange(b.warps[w].at_barrier, 0);
}

void end_thread() {
    warp &w = *current;
    w.alive &= ~(1U << lane);
    w.ready &= ~(1U << lane);
    w.stacks[lane] = nullptr;
    running.pauses = 0;
    release_exchange(w);
    if (--w.owner->alive)
        release_barrier(*w.owner);
    else
        retire(*w.owner);
}

[[noreturn]] void run_threads() {
    for (;;) {
        current->stacks[lane] = active;
        running.code->run(running.parameters);
        bool block_ends = current->owner->alive == 1;
        end_thread();
        fiber *next = pick_thread(block_ends) ? current->stacks[lane] : &host;
        if (!next) continue;
        spare_fibers.push_back(active);
        resume(next);
    }
}

void run_another(bool leave_warp) {
    pick_thread(leave_warp);
    fiber *next = current->stacks[lane];
    if (!next && spare_fibers.empty()) next = new_fiber(run_threads);
    if (!next) {
        next = spare_fibers.back();
        spare_fibers.pop_back();
    }
    resume(next);
}

} // namespace

void run_grid(const kernel &code, launch_shape shape, const void *parameters) {
    if (!blocks) blocks = new block[max_resident]();
    here.shape = shape;
    running.code = &code;
    running.parameters = parameters;
    running.admitted = running.static_bytes = 0;
    running.variables.clear();
    running.resident = 2 + random_below(max_resident - 1);
    running.warps = (shape.threads + lanes - 1) / lanes;
    running.pace = random_below(2) ? 1 : lanes - 1;
    running.yield_odds = 2U << 2 * random_below(4);
    for (unsigned b = 0; b < running.resident; b++) admit(blocks[b]);
    run_another(true);
}

void *static_shared(const void *key, size_t bytes, size_t alignment) {
    for (const shared_variable &variable : running.variables)
        if (variable.key == key) return current->owner->statics + variable.offset;
    size_t offset = (running.static_bytes + alignment - 1) / alignment * alignment;
    running.static_bytes = offset + bytes;
    if (running.static_bytes > static_limit) die("a kernel has more than 48 KiB of static shared memory");
    if (running.static_bytes + here.shape.shared_bytes > shared_limit(running.code))
        die("a kernel's static and dynamic shared memory together pass its limit");
    running.variables.push_back({key, offset});
    for (unsigned b = 0; b < running.resident; b++) memset(blocks[b].statics + offset, unset, bytes);
    return current->owner->statics + offset;
}

unsigned char *dynamic_shared() { return current->owner->dynamic(); }

bool sync_block(bool value) {
    block &b = *current->owner;
    current->ready &= ~(1U << lane);
    current->at_barrier |= 1U << lane;
    b.any |= value;
    bool is_last = ++b.at_barrier == b.alive;
    release_barrier(b);
    run_another(is_last);
    return b.any_result;
}

unsigned ballot(bool value) {
    warp &w = *current;
    w.ready &= ~(1U << lane);
    w.at_exchange |= 1U << lane;
    w.votes |= uint32_t(value) << lane;
    release_exchange(w);
    run_another(false);
    return w.ballot;
}

void exchange(void *value, size_t bytes, unsigned source) {
    warp &w = *current;
    for (size_t done = 0; done < bytes; done += slot_bytes) {
        size_t piece = std::min<size_t>(slot_bytes, bytes - done);
        unsigned char *mine = static_cast<unsigned char *>(value) + done,
                      (*slots)[slot_bytes] = w.slots[w.exchanges % 2];
        memcpy(slots[lane], mine, piece);
        if (ballot(true) >> source & 1)
            memcpy(mine, slots[source], piece);
        else
            memset(mine, unset, piece);
    }
}

void maybe_yield() {
    if (!random_below(running.yield_odds)) run_another(true);
}

void pause() {
    if (++running.pauses > patience) die("livelock: threads keep waiting for something that never comes");
    run_another(true);
}

} // namespace sim

void sim_seed(unsigned seed) { sim::random_state = seed; }
