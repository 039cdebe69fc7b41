#include "base/habits.h"

#include "base/text.h"

#include <string.h>

typedef struct Habit {
    const char *words, *answer; /* each word stands between spaces */
} Habit;

static const char *look_up(const Habit *habits, const char *name) {
    const char *word = format(" %s ", name);
    while (habits->words && !strstr(habits->words, word)) habits++;
    return habits->answer;
}

const char *type_meant_by(const char *name) {
    static const Habit types[] = {{" half __half float16 kg_f16 ", "f16"},
                                  {" bfloat16 kg_bf16 ", "bf16"},
                                  {" float float32 ", "f32"},
                                  {" double float64 ", "f64"},
                                  {" char int8 int8_t ", "i8"},
                                  {" short int16 int16_t ", "i16"},
                                  {" int int32 int32_t ", "i32"},
                                  {" long int64 int64_t ", "i64"},
                                  {" uint8 uint8_t ", "u8"},
                                  {" uint16 uint16_t ", "u16"},
                                  {" unsigned uint32 uint32_t ", "u32"},
                                  {" size_t uint64 uint64_t ", "u64"},
                                  {" complex64 kg_c64 ", "c64"},
                                  {" complex128 kg_c128 ", "c128"},
                                  {NULL, NULL}};
    return look_up(types, name);
}

const char *advice_on_word(const char *name) {
    static const Habit words[] = {
        {" and ", "write &&"},
        {" or ", "write ||"},
        {" not ", "write !"},
        {" elif ", "write else if"},
        {" def void static inline __global__ __device__ ",
         "write op for an array operation, or fn for a helper"},
        {" typedef ", "write type Name = f32, or struct Name { x: f32 }"},
        {" as astype ", "a cast is written f32(x)"},
        {" range len ", "a length is named in its type, as in x: f32[n], and a loop is for i in n"},
        {" where ", "write condition ? a : b"},
        {" maximum ", "write max"},
        {" minimum ", "write min"},
        {" clip ", "write clamp"},
        {" M_PI ", "write pi"},
        {" INFINITY ", "write inf"},
        {" threadIdx blockIdx ", "there are no threads in a spec: write y[i] = ..., or batch_index()"},
        {NULL, NULL}};
    return look_up(words, name);
}
