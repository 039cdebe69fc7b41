/* Chooses a reduction's tiles and lanes. See lanes.h. */
#include "kernels/cpu/lanes.h"

enum {
    SERIAL_RUN = 64,   /* values that a lane adds in sequence; this bounds the rounding error */
    LANES = 128,       /* enough vectors in flight to hide the latency of an update */
    LANE_BYTES = 4096, /* of all lanes, unless states are large */
    FEWEST_LANES = 64, /* that large states get, to pay for starting a loop over so many arrays */
    MOST_LANE_BYTES = 16 << 10,
    MEDIUM_LANE_BYTES = 8192,
    LONG_ROW = 48,    /* from this length on, a row is worth its own lanes; shorter ones are transposed */
    SMALL_TILE = 192, /* elements that do not pay for moving the cursor */
    JOINED_OUTPUTS = 512
};

static int64_t power_of_two_within(int64_t limit) {
    return limit <= 1 ? 1 : INT64_C(1) << (63 - __builtin_clzll((uint64_t)limit));
}

static int64_t length_of(const kg_lanes *lanes, int axis) { return lanes->body.space->axes[axis].capacity; }

static int64_t lane_bytes(const kg_stage *stage) {
    int64_t state = (int64_t)stage->state_size;
    return kg_max(kg_max(LANE_BYTES, state), kg_min(FEWEST_LANES * state, MOST_LANE_BYTES));
}

int64_t kg_most_lane_bytes(const kg_stage *stage) { return kg_max(lane_bytes(stage), MEDIUM_LANE_BYTES); }

/* Whether memory runs along the outer axis rather than along the inner. It also does if the outputs are
 * closer together than `window` steps of the inner. */
static bool runs_across(const kg_tiling *body, int outer, int inner, int64_t window) {
    int64_t votes = 0;
    for (int s = body->first_access; s < body->end_access; s++) {
        const kg_space_access *access = &body->space->accesses[s];
        int64_t across = (int64_t)kg_distance(body->stage, body->space, s, outer),
                along = (int64_t)kg_distance(body->stage, body->space, s, inner);
        if (across && along)
            votes += across < kg_length_product(along, window) ? access->size : -access->size;
    }
    return votes > 0;
}

/* A vector loop takes 64 bytes of its narrowest access at a time, so fewer lanes would leave it scalar. */
static int64_t full_vector(const kg_job *job, const kg_tiling *body) {
    int64_t narrowest = 8;
    for (int s = body->first_access; s < body->end_access; s++)
        narrowest = kg_min(narrowest, kg_access_bytes(&body->space->accesses[s]));
    for (const kg_cpu_field *field = job->kernels->fields; field->size; field++)
        narrowest = kg_min(narrowest, (int64_t)field->size);
    return power_of_two_within(64 / narrowest);
}

/* The last of axes [first, end), unless that is shorter than `shortest`; then the longest. */
static int long_axis(const kg_space *space, int first, int end, int64_t shortest) {
    return space->axes[end - 1].capacity >= shortest ? end - 1 : kg_longest_axis(space, first, end);
}

static void cut(kg_lanes *lanes, int row_axis, int64_t rows, int column_axis, int64_t columns) {
    kg_tiling *body = &lanes->body;
    int outer_rank = body->space->outer_rank;
    kg_tiling_cut(body, outer_rank + body->space->inner_rank, row_axis, rows, column_axis, columns);
    if (column_axis >= outer_rank)
        kg_tiling_cut(&lanes->epilogue, outer_rank, -1, 1, outer_rank - 1, 1);
    else
        kg_tiling_cut(&lanes->epilogue, outer_rank, row_axis < outer_rank ? row_axis : -1, rows, column_axis,
                      columns);
}

static bool cut_medium_rows(kg_lanes *lanes, const kg_job *job) {
    kg_tiling *body = &lanes->body;
    const kg_space *space = body->space;
    int inner = space->outer_rank + space->inner_rank - 1;
    int outer = long_axis(space, 0, space->outer_rank, 4);
    int64_t length = length_of(lanes, inner), width = job->loops->row_width,
            light = job->kernels->light_lanes;
    if (length < LONG_ROW || length > body->capacity || length_of(lanes, outer) < 4 ||
        runs_across(body, space->outer_rank - 1, inner, 1))
        return false;
    bool in_registers = width && length >= width && length <= SERIAL_RUN * width;
    int64_t each = job->loops->row_lanes;
    if (!in_registers) {
        each = light && length >= 8 * light
                   ? light
                   : power_of_two_within(kg_max(full_vector(job, body), length / 16));
        if (2 * length < each) return false;
        each = kg_min(each, power_of_two_within(length));
    }
    int64_t rows = MEDIUM_LANE_BYTES / (each * (int64_t)job->stage->state_size);
    if (rows < 2) return false;
    kg_tiling_by_rows(body, inner + 1, outer, kg_min(rows, lanes->epilogue.capacity));
    kg_tiling_cut(&lanes->epilogue, space->outer_rank, -1, 1, outer, body->rows);
    lanes->per_output = each;
    lanes->by_output = true;
    lanes->in_registers = in_registers;
    return true;
}

/* Whether a loop could use some access where it lies if it saw one inner index at a time. */
static bool has_direct_window(const kg_tiling *body, int outer, int inner) {
    for (int s = body->first_access; s < body->end_access; s++) {
        const kg_space_access *access = &body->space->accesses[s];
        if (access->size && access->strides[outer] == access->size && access->strides[inner]) return true;
    }
    return false;
}

static int64_t most_lanes(const kg_lanes *lanes, const kg_job *job) {
    int64_t most = power_of_two_within(lane_bytes(job->stage) / (int64_t)job->stage->state_size);
    return kg_min(most, kg_min(lanes->body.capacity, lanes->epilogue.capacity));
}

/* A tile of two outer axes takes one inner index, and has one lane for each output. */
static bool join_outer_axes(kg_lanes *lanes, const kg_job *job, int inner) {
    const kg_space *space = lanes->body.space;
    int outer = space->outer_rank - 1;
    int64_t columns = length_of(lanes, outer),
            rows = kg_min(JOINED_OUTPUTS, most_lanes(lanes, job)) / columns;
    if (outer == 0 || columns >= LANES / 2 || columns * length_of(lanes, inner) >= SMALL_TILE) return false;
    int above = long_axis(space, 0, outer, kg_divide_up(LANES / 2, columns));
    if (kg_min(rows, length_of(lanes, above)) <= length_of(lanes, inner)) return false;
    cut(lanes, above, rows, outer, columns);
    return true;
}

/* Tiles for the loop `fold_columns`, if it can read everything in place. None is narrower than its block. */
static bool cut_columns(kg_lanes *lanes, const kg_job *job, int inner) {
    kg_tiling *body = &lanes->body;
    const int outer = body->space->outer_rank - 1;
    const int64_t length = length_of(lanes, outer), width = job->loops->column_width;
    if (!width) return false;
    kg_access_mask shared = 0;
    for (int s = body->first_access; s < body->end_access; s++) {
        const kg_space_access *access = &body->space->accesses[s];
        bool is_shared = job->loops->of_rows & kg_access_bit(s);
        if (is_shared ? access->strides[outer] : !access->size || access->strides[outer] != access->size)
            return false;
        if (is_shared && access->size) shared |= kg_access_bit(s);
    }
    int64_t columns = kg_min(most_lanes(lanes, job), length);
    while (columns >= width && length % columns && length % columns < width) columns--;
    if (columns < width) return false;
    body->by_rows = lanes->in_registers = true;
    body->firsts = job->loops->of_rows;
    body->unbuffered |= shared;
    cut(lanes, inner, kg_min(SERIAL_RUN, body->capacity), outer, columns);
    return true;
}

static void cut_tiles(kg_lanes *lanes, const kg_job *job) {
    kg_tiling *body = &lanes->body;
    const kg_space *space = body->space;
    int rank = space->outer_rank + space->inner_rank, outer = space->outer_rank - 1, last = rank - 1;
    int64_t most = most_lanes(lanes, job), run = length_of(lanes, last);
    int64_t width = kg_min(most, job->kernels->light_lanes ? job->kernels->light_lanes : LANES);
    bool across = runs_across(body, outer, last, run < LONG_ROW ? run : 1);
    if (!across && space->inner_rank > 1 && run < SMALL_TILE && 2 * run <= body->capacity &&
        (run >= LONG_ROW || space->inner_size >= kg_min(space->outer_size, body->capacity))) {
        lanes->per_output = power_of_two_within(kg_min(width, space->inner_size / 2));
        int above = long_axis(space, outer + 1, last, kg_divide_up(SMALL_TILE, run));
        cut(lanes, above, kg_max(1, kg_min(body->capacity, lanes->per_output * SERIAL_RUN) / run), last, run);
        return;
    }
    int inner = long_axis(space, outer + 1, rank, across ? LONG_ROW : 1);
    if (across && (cut_columns(lanes, job, inner) || join_outer_axes(lanes, job, inner))) return;

    int64_t length = length_of(lanes, inner), columns = 1, rows = body->capacity;
    if (runs_across(body, outer, inner, 1)) {
        columns = kg_min(most, length_of(lanes, outer));
        body->by_rows = columns >= LANES / 2;
        rows = body->by_rows && kg_tiling_is_direct(body, outer) ? SERIAL_RUN : body->capacity / columns;
    } else if (length < LONG_ROW) {
        outer = long_axis(space, 0, outer + 1, KG_SHORT_ROW);
        columns = kg_min(power_of_two_within(body->capacity / length), kg_min(most, length_of(lanes, outer)));
        body->by_rows = columns >= LANES / 2 && has_direct_window(body, outer, inner);
        if (body->by_rows) columns = kg_min(most, length_of(lanes, outer));
        rows = body->by_rows && kg_tiling_is_direct(body, outer) ? SERIAL_RUN : body->capacity / columns;
    } else if (!body->stores && kg_tiling_is_direct(body, inner)) {
        rows = length;
    }
    int64_t each = body->by_rows ? 1 : power_of_two_within(kg_min(width / columns, kg_min(rows, length / 2)));
    lanes->per_output = each;
    cut(lanes, inner, kg_min(rows - (rows < length ? rows % each : 0), each * SERIAL_RUN), outer, columns);
}

void kg_plan_lanes(kg_lanes *lanes, const kg_job *job) {
    kg_tiling *body = &lanes->body;
    kg_tiling_begin(body, job->stage, &job->space, KG_BODY_ACCESSES, 0);
    kg_tiling_begin(&lanes->epilogue, job->stage, &job->space, KG_EPILOGUE_ACCESSES, 0);
    lanes->per_output = 1;
    lanes->by_output = lanes->in_registers = false;
    if (!cut_medium_rows(lanes, job)) cut_tiles(lanes, job);
    int64_t per_output = body->rows * body->columns / kg_tile_outputs(body, body->rows, body->columns);
    lanes->tiles_per_strip = body->tiles / lanes->epilogue.tiles;
    /* `fold_rows` adds each register's worth of lanes to a row's few. */
    int64_t serial = lanes->in_registers && lanes->by_output ? job->loops->row_width / lanes->per_output
                                                             : kg_divide_up(per_output, lanes->per_output);
    lanes->tiles_per_block = kg_max(1, SERIAL_RUN / kg_max(1, serial));
    lanes->blocks = kg_divide_up(lanes->tiles_per_strip, lanes->tiles_per_block);
}
