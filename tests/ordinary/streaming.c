/* The ops of ordinary.kspec that are bound by memory, and those that a poor plan makes quadratic. */
#include "operands.h"
#include "ordinary.kg.h"

#include <math.h>

static const float EPS = 1e-3f;

static void group_norm(void) {
    FOR_SIZES(s, {1, 1, 1, 1, 1}, {3, 6, 5, 7, 3}, {2, 5, 3, 11, 5}, {1, 4, 16, 16, 1}, {2, 6, 97, 101, 2}) {
        int64_t channels = s[1], plane = s[2] * s[3], groups = s[4], members = channels / groups * plane;
        operand x = between(KG_F32, 0, 3, 4, s), y = zeros_like(x);
        operand gamma = RANDOM(KG_F32, channels), beta = RANDOM(KG_F32, channels);
        for (int64_t first = 0; first < x.size; first += members) {
            real mean = 0, variance = 0;
            for (int64_t i = first; i < first + members; i++) mean += x.at[i] / members;
            for (int64_t i = first; i < first + members; i++)
                variance += (x.at[i] - mean) * (x.at[i] - mean) / members;
            for (int64_t i = first; i < first + members; i++) {
                int64_t k = i / plane % channels;
                y.at[i] = (x.at[i] - mean) / sqrtl(variance + EPS) * gamma.at[k] + beta.at[k];
            }
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_group_norm(input(x), input(gamma), input(beta), groups, EPS, got, test_stream));
            CHECK_RESULT(got, y, 1e-5);
        }
    }
}

/* With 7 channels in 3 groups, the last channel is in a group that does not exist. */
static void group_norm_reports_a_channel_without_a_group(void) {
    kg_array *x = input(RANDOM(KG_F32, 2, 7, 3, 5)), *gamma = input(RANDOM(KG_F32, 7));
    CHECK_BAD_INDEX(ordinary_group_norm(x, gamma, gamma, 3, EPS, test_empty(), test_stream));
}

static real window_max(const real *plane, int64_t h, int64_t w, int64_t top, int64_t left, int64_t k) {
    real best = -INFINITY;
    for (int64_t i = top; i < top + k; i++) {
        for (int64_t j = left; j < left + k; j++) {
            if (i >= 0 && i < h && j >= 0 && j < w) best = fmaxl(best, plane[i * w + j]);
        }
    }
    return best;
}

static void max_pool(void) {
    FOR_SIZES(s, {1, 1, 1, 1, 1, 0}, {3, 7, 9, 3, 2, 1}, {2, 5, 37, 4, 1, 2}, {2, 9, 8, 2, 3, 2},
              {1, 3, 4, 7, 2, 3}, {3, 131, 203, 4, 2, 1}) {
        int64_t h = s[1], w = s[2], k = s[3], stride = s[4], pad = s[5];
        int64_t rows = (h + 2 * pad - k) / stride + 1, columns = (w + 2 * pad - k) / stride + 1;
        operand x = between(KG_F32, -9, 1, 3, s), y = ZEROS(KG_F32, s[0], rows, columns);
        for (int64_t at = 0; at < y.size; at++) {
            const real *plane = x.at + at / (rows * columns) * h * w;
            y.at[at] =
                window_max(plane, h, w, at / columns % rows * stride - pad, at % columns * stride - pad, k);
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_max_pool(input(x), k, stride, pad, got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
    }
}

static void swiglu(void) {
    FOR_SIZES(s, {3, 1}, {5, 2}, {7, 35}, {3, 70}, {2, 256}, {37, 2064}) {
        int64_t half = s[1] / 2;
        operand x = between(KG_BF16, -4, 4, 2, s), y = ZEROS(KG_BF16, s[0], half);
        for (int64_t at = 0; at < y.size; at++) {
            const real *gate = x.at + at / half * s[1] + at % half;
            y.at[at] = *gate / (1 + expl(-*gate)) * gate[half];
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_swiglu(input(x), got, test_stream));
            CHECK_RESULT(got, y, 0);
        }
    }
}

static void add_rms_norm(void) {
    FOR_SIZES(s, {1, 1}, {9, 3}, {5, 67}, {3, 256}, {2, 1031}, {19, 4104}) {
        int64_t n = s[1];
        operand x = between(KG_BF16, -2, 2, 2, s), residual = between(KG_BF16, -2, 2, 2, s),
                w = RANDOM(KG_BF16, n);
        operand sum = zeros_like(x), normed = zeros_like(x);
        real *squares = test_values(s[0]);
        for (int64_t i = 0; i < x.size; i++) {
            sum.at[i] = x.at[i] + residual.at[i];
            squares[i / n] += sum.at[i] * sum.at[i];
        }
        for (int64_t i = 0; i < x.size; i++)
            normed.at[i] = sum.at[i] / sqrtl(squares[i / n] / n + EPS) * w.at[i % n];
        FOR_ARRANGEMENTS {
            kg_array *got_x = input(x), *got_residual = input(residual);
            CHECK_OK(ordinary_add_rms_norm(got_x, got_residual, input(w), EPS, test_stream));
            CHECK_RESULT(got_x, normed, 0);
            CHECK_RESULT(got_residual, sum, 0);
        }
    }
}

static void rope(void) {
    FOR_SIZES(s, {1, 1, 2}, {5, 3, 6}, {3, 2, 70}, {3, 5, 64}, {67, 9, 128}) {
        int64_t d = s[2], half = d / 2, most = 11;
        operand position = between(KG_I64, 0, most - 1, 1, s), table = RANDOM(KG_F32, most, d);
        operand q = between(KG_BF16, -1, 1, 3, s), turned = zeros_like(q);
        for (int64_t head = 0; head < s[0] * s[1]; head++) {
            const real *cosines = table.at + (int64_t)position.at[head / s[1]] * d, *sines = cosines + half;
            for (int64_t j = 0, at = head * d; j < half; j++, at++) {
                turned.at[at] = q.at[at] * cosines[j] - q.at[at + half] * sines[j];
                turned.at[at + half] = q.at[at + half] * cosines[j] + q.at[at] * sines[j];
            }
        }
        FOR_ARRANGEMENTS {
            kg_array *got = input(q);
            CHECK_OK(ordinary_rope(input(position), got, input(table), test_stream));
            CHECK_RESULT(got, turned, 1e-6);
        }
    }
}

/* Every third row is ignored, and has a target that would be a bad index. */
static void cross_entropy(void) {
    enum { IGNORED = -100 };
    FOR_SIZES(s, {1, 1}, {7, 5}, {5, 131}, {2, 1024}, {4, 33331}) {
        int64_t v = s[1], live = s[0] - (s[0] + 1) / 3;
        operand x = between(KG_BF16, -6, 6, 2, s), target = between(KG_I64, 0, v - 1, 1, s);
        operand loss = zeros(KG_F32, 0, NULL), grad = zeros_like(x);
        for (int64_t r = 0; r < s[0]; r++) {
            if (r % 3 == 1) {
                target.at[r] = IGNORED;
                continue;
            }
            int64_t hit = (int64_t)target.at[r];
            real *row = grad.at + r * v, total = 0;
            for (int64_t j = 0; j < v; j++) total += row[j] = expl(x.at[r * v + j]);
            *loss.at -= logl(row[hit] / total) / live;
            for (int64_t j = 0; j < v; j++) row[j] = (row[j] / total - (j == hit)) / live;
        }
        FOR_ARRANGEMENTS {
            kg_array *got_loss = output(loss), *got_grad = output(grad);
            CHECK_OK(
                ordinary_cross_entropy(input(x), input(target), IGNORED, got_loss, got_grad, test_stream));
            CHECK_RESULT(got_loss, loss, 1e-5);
            CHECK_RESULT(got_grad, grad, 1e-6 / v);
        }
    }
}

static void adamw(void) {
    const float step = 3, lr = 0.25f, b1 = 0.9f, b2 = 0.99f, decay = 0.1f;
    FOR_SIZES(s, {1, 1}, {7, 37}, {257, 259}) {
        operand p = between(KG_F32, -1, 1, 2, s), g = between(KG_F32, -1, 1, 2, s);
        operand m = between(KG_F32, -1, 1, 2, s), v = between(KG_F32, 0.1, 1, 2, s);
        operand next_p = zeros_like(p), next_m = zeros_like(p), next_v = zeros_like(p);
        real first_bias = 1 - powl(b1, step), second_bias = 1 - powl(b2, step);
        for (int64_t i = 0; i < p.size; i++) {
            next_m.at[i] = b1 * m.at[i] + (1 - b1) * g.at[i];
            next_v.at[i] = b2 * v.at[i] + (1 - b2) * g.at[i] * g.at[i];
            real update = next_m.at[i] / first_bias / (sqrtl(next_v.at[i] / second_bias) + EPS);
            next_p.at[i] = p.at[i] - lr * (decay * p.at[i] + update);
        }
        FOR_ARRANGEMENTS {
            kg_array *got_p = input(p), *got_m = input(m), *got_v = input(v);
            CHECK_OK(
                ordinary_adamw(got_p, input(g), got_m, got_v, step, lr, b1, b2, EPS, decay, test_stream));
            CHECK_RESULT(got_p, next_p, 1e-5);
            CHECK_RESULT(got_m, next_m, 1e-6);
            CHECK_RESULT(got_v, next_v, 1e-6);
        }
    }
}

/* No number of slots here is a multiple of 11, so steps of 11 reach each slot once. Every fourth key has
 * none. */
static void cache_keys(void) {
    FOR_SIZES(s, {1, 1, 1, 1, 1}, {9, 3, 5, 4, 3}, {7, 2, 64, 3, 4}, {61, 8, 128, 5, 16}) {
        int64_t row = s[1] * s[2];
        operand key = between(KG_BF16, -1, 1, 3, s), slot = ZEROS(KG_I64, s[0]);
        operand cache = between(KG_BF16, 2, 3, KG_SHAPE(s[3], s[4], s[1], s[2])), filled = zeros_like(cache);
        for (int64_t i = 0; i < cache.size; i++) filled.at[i] = cache.at[i];
        for (int64_t t = 0; t < s[0]; t++) {
            int64_t place = t % 4 == 2 ? -1 : (11 * t + 5) % (s[3] * s[4]);
            slot.at[t] = place;
            for (int64_t j = 0; j < row && place >= 0; j++) filled.at[place * row + j] = key.at[t * row + j];
        }
        FOR_ARRANGEMENTS {
            kg_array *got = input(cache);
            CHECK_OK(ordinary_cache_keys(input(key), input(slot), got, test_stream));
            CHECK_VALUES(got, filled.at, filled.size);
        }
    }
}

/* The leading 24 bits of a Philox4x32-10 block, as a fraction. */
static real philox_uniform(uint64_t seed, uint64_t index) {
    uint32_t word[4] = {(uint32_t)index, (uint32_t)(index >> 32), 0, 0};
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t a = word[0] * UINT64_C(0xD2511F53), b = word[2] * UINT64_C(0xCD9E8D57);
        word[0] = (uint32_t)(b >> 32) ^ word[1] ^ ((uint32_t)seed + round * 0x9E3779B9);
        word[2] = (uint32_t)(a >> 32) ^ word[3] ^ ((uint32_t)(seed >> 32) + round * 0xBB67AE85);
        word[1] = (uint32_t)b;
        word[3] = (uint32_t)a;
    }
    return (word[0] >> 8) * 0x1p-24L;
}

/* The third length is the offset. Two of them carry into the counter's second word partway. */
static void dropout(void) {
    const uint64_t seed = UINT64_C(0x123456789ABCDEF1);
    const float p = 0.3f;
    CHECK_EQ(philox_uniform(0, 0), 0x6627E8 * 0x1p-24); /* Random123's published answer */
    FOR_SIZES(s, {1, 1, 0}, {7, 37, 5}, {3, 128, 0xFFFFFF83}, {257, 264, 0x2FFFF8001}) {
        operand x = between(KG_BF16, 1, 2, 2, s), y = zeros_like(x);
        for (int64_t i = 0; i < x.size; i++)
            y.at[i] = philox_uniform(seed, (uint64_t)(s[2] + i)) >= p ? x.at[i] / (1 - p) : 0;
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_dropout(input(x), p, seed, s[2], got, test_stream));
            CHECK_RESULT(got, y, 0);
        }
    }
}

/* The second length is b's batch, which may be broadcast. */
static void small_matmul(void) {
    FOR_SIZES(s, {1, 1}, {37, 37}, {19, 1}, {2053, 2053}) {
        operand a = RANDOM(KG_F32, s[0], 6, 6), b = RANDOM(KG_F32, s[1], 6, 6), c = zeros_like(a);
        for (int64_t at = 0; at < c.size; at++) {
            const real *row = a.at + at / 6 * 6, *column = b.at + at / 36 % s[1] * 36 + at % 6;
            for (int64_t k = 0; k < 6; k++) c.at[at] += row[k] * column[6 * k];
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(c);
            CHECK_OK(ordinary_small_matmul(input(a), input(b), got, test_stream));
            CHECK_RESULT(got, c, 2e-6);
        }
    }
}

static void normal_equations(void) {
    FOR_SIZES(s, {0}, {1}, {37}, {1031}, {40009}) {
        operand jac = RANDOM(KG_F32, s[0], 6), r = RANDOM(KG_F32, s[0]), h = ZEROS(KG_F32, 6, 6),
                g = ZEROS(KG_F32, 6);
        for (int64_t i = 0; i < s[0]; i++) {
            const real *row = jac.at + 6 * i;
            for (int at = 0; at < 36; at++) h.at[at] += row[at / 6] * row[at % 6];
            for (int a = 0; a < 6; a++) g.at[a] += row[a] * r.at[i];
        }
        FOR_ARRANGEMENTS {
            kg_array *got_h = output(h), *got_g = output(g);
            CHECK_OK(ordinary_normal_equations(input(jac), input(r), got_h, got_g, test_stream));
            CHECK_RESULT(got_h, h, 3e-7 * s[0]);
            CHECK_RESULT(got_g, g, 3e-7 * s[0]);
        }
    }
}

/* Rows have up to the second length of entries, but for one that has the third. Whole numbers sum exactly. */
static void spmv(void) {
    FOR_SIZES(s, {1, 0, 1}, {37, 3, 0}, {67, 53, 1500}, {3001, 53, 9001}) {
        int64_t rows = s[0];
        operand start = ZEROS(KG_I32, rows + 1), x = RANDOM(KG_F32, rows), y = zeros_like(x);
        for (int64_t r = 0; r < rows; r++) {
            start.at[r + 1] = start.at[r] + (r == rows / 2 ? s[2] : test_random_below(s[1] + 1));
            x.at[r] = test_random_below(7) - 3;
        }
        int64_t entries = (int64_t)start.at[rows];
        operand column = between(KG_I32, 0, rows - 1, KG_SHAPE(entries)), value = ZEROS(KG_F32, entries);
        value.at = test_whole_numbers(entries);
        for (int64_t r = 0, k = 0; r < rows; r++) {
            for (; k < start.at[r + 1]; k++) y.at[r] += value.at[k] * x.at[(int64_t)column.at[k]];
        }
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_spmv(input(start), input(column), input(value), input(x), got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
    }
}

/* Streams the nine populations into one site of a periodic lattice, and relaxes them. */
static void update_site(operand f, real omega, int64_t i, int64_t j, operand next) {
    static const int CX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, CY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    int64_t h = f.shape[1], w = f.shape[2];
    real g[9], rho = 0, ux = 0, uy = 0;
    for (int q = 0; q < 9; q++) rho += g[q] = f.at[(q * h + (i - CY[q] + h) % h) * w + (j - CX[q] + w) % w];
    for (int q = 0; q < 9; q++) {
        ux += g[q] * CX[q] / rho;
        uy += g[q] * CY[q] / rho;
    }
    for (int q = 0; q < 9; q++) {
        real weight = (q == 0 ? 16 : q < 5 ? 4 : 1) / 36.0L, cu = CX[q] * ux + CY[q] * uy;
        real equilibrium = weight * rho * (1 + 3 * cu + 4.5L * cu * cu - 1.5L * (ux * ux + uy * uy));
        next.at[(q * h + i) * w + j] = g[q] + omega * (equilibrium - g[q]);
    }
}

static void boltzmann(void) {
    FOR_SIZES(s, {1, 1}, {2, 3}, {7, 37}, {5, 64}, {67, 260}) {
        operand f = between(KG_F32, 0.05, 0.2, KG_SHAPE(9, s[0], s[1])), next = zeros_like(f);
        for (int64_t at = 0; at < s[0] * s[1]; at++) update_site(f, 1.25, at / s[1], at % s[1], next);
        FOR_ARRANGEMENTS {
            kg_array *got = output(next);
            CHECK_OK(ordinary_boltzmann(input(f), 1.25f, got, test_stream));
            CHECK_RESULT(got, next, 1e-6);
        }
    }
}

static void frequency(void) {
    FOR_SIZES(s, {1}, {67}, {3001}) {
        operand x = between(KG_I32, 0, 3, 1, s), y = zeros_like(x);
        real tally[4] = {0};
        for (int64_t i = 0; i < x.size; i++) tally[(int)x.at[i]]++;
        for (int64_t i = 0; i < x.size; i++) y.at[i] = tally[(int)x.at[i]];
        FOR_ARRANGEMENTS {
            kg_array *got = output(y);
            CHECK_OK(ordinary_frequency(input(x), got, test_stream));
            CHECK_VALUES(got, y.at, y.size);
        }
    }
}

static void sweeps(void) {
    FOR_SIZES(s, {1}, {3}, {67}) {
        operand a = RANDOM(KG_F64, s[0], 512), x = zeros_like(a);
        for (int64_t i = 0; i < a.size; i++) x.at[i] = a.at[i] + (i % 512 ? x.at[i - 1] / 2 : 0);
        FOR_ARRANGEMENTS {
            kg_array *got = output(x);
            CHECK_OK(ordinary_sweeps(input(a), got, test_stream));
            CHECK_RESULT(got, x, 1e-15);
        }
    }
}

TEST_MAIN(TEST(group_norm), TEST(group_norm_reports_a_channel_without_a_group), TEST(max_pool), TEST(swiglu),
          TEST(add_rms_norm), TEST(rope), TEST(cross_entropy), TEST(adamw), TEST(cache_keys), TEST(dropout),
          TEST(small_matmul), TEST(normal_equations), TEST(spmv), TEST(boltzmann), TEST(frequency),
          TEST(sweeps))
