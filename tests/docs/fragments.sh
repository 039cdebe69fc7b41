#!/usr/bin/env bash
# The manual's C and C++ fragments, in functions that supply their variables. Those that need CUDA are only compiled.
# shellcheck source=tests/docs/page.sh
. "$KGEN_SOURCE_DIR/tests/docs/page.sh"
install_kgen
skip_gpu_code_generation
for page in reference/c-api reference/library guide/thrust; do follow docs/$page.md; done
cp "$KGEN_SOURCE_DIR/examples/python/vec.kspec" "$KGEN_SOURCE_DIR/tests/specs/lidar.kspec" .
sed -i "/every module/d" std.cmake # That would take minutes to compile.

cat >main.c <<'END'
#include "kg_field.kg.h"
#include "kg_math.kg.h"
#include "kg_reduce.kg.h"
#include "lidar.kg.h"
#include "vec.kg.h"

static void first(void) {
#include "first.inc"
}

static void streams(kg_stream producer, kg_stream consumer) {
    kg_array x = kg_wrap((float[]){1, 2}, KG_F32, KG_CPU, KG_SHAPE(2), NULL), y = x, z = {0}, sum = {0};
#include "streams.inc"
    kg_print(stdout, &sum, consumer);
}

static void frame(kg_stream stream) {
    lidar_Point returns[] = {{.x = 0.01f}, {.x = 0.02f}, {.x = 0.55f}, {.x = 9}};
    lidar_Box box = {{-1, -1, -1}, {1, 1, 1}};
    kg_array pinned = kg_wrap(returns, lidar_Point_dtype, KG_CPU, KG_SHAPE(4), NULL);
    kg_array points = {0}, kept = {0}, centres = {0}, sizes = {0};
    int64_t length = 0;
    kg_to(&pinned, KG_CPU, &points, stream);
#include "frame.inc"
    printf("%d voxels\n", (int)length);
}

static void library(kg_stream stream) {
    static double cells[66 * 130];
    double dx = 1, dy = 1;
    kg_array x = kg_wrap(cells, KG_F64, KG_CPU, KG_SHAPE(5), NULL), g = {0};
    kg_array u = kg_wrap(cells, KG_F64, KG_CPU, KG_SHAPE(66, 130), NULL);
#include "std.inc"
#include "gradient.inc"
    kg_print(stdout, &sum, stream);
    printf("%d %d %d\n", (int)g.shape[0], (int)g.shape[1], (int)g.shape[2]);
}

int main(void) { first(), streams(NULL, NULL), frame(NULL), library(NULL); }
END

cat >device.cu <<'END'
#include "lidar.kg.h"
#include "signal.kg.h"
#include "vec.kg.h"
#include <kgen/thrust/vector.cuh>
#include <thrust/copy.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

extern "C" {
#include "typed.inc"
}

void graph(cudaStream_t stream, cudaGraph_t graph, void run_frame(cudaStream_t)) {
#include "graph.inc"
}

void plugin(cudaStream_t stream, void *workspace, lidar_Point *points, lidar_Box box, lidar_Point *kept, int64_t n,
            int64_t *count) {
#include "workspace.inc"
}

void vectors(const std::vector<int> &host_keys, cudaStream_t stream) {
#include "vector.inc"
}

struct is_positive { __device__ bool operator()(float x) const { return x > 0; } };
struct square { __host__ __device__ float operator()(float x) const { return x * x; } };
float before(kgen::vector<float> &x, kgen::vector<float> &kept) {
    auto policy = x.policy();
#include "before.inc"
    return energy;
}

void after(kgen::vector<float> &x) {
#include "after.inc"
}
END

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(manual LANGUAGES C)
find_package(kgen REQUIRED)
kgen_add_library(kernels SPECS vec.kspec lidar.kspec signal.kspec)
add_executable(app main.c)
target_compile_options(app PRIVATE -Wall -Wextra -Werror)
target_link_libraries(app PRIVATE kernels kgen::std_field)
include(std.cmake)
if(TARGET kgen::thrust)
  add_library(device OBJECT device.cu)
  target_link_libraries(device PRIVATE kernels kgen::thrust)
endif()
END
run cmake -B build "-DCMAKE_PREFIX_PATH=$prefix"
build build
prints $'[ 4,  8, 12]\n9\n2 voxels\n5\n2 64 128' build/app
