/* libFuzzer's entry points: any text goes through the parser and every pass, with the verifiers on. */
#include "driver/passes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopen("/dev/null", "w");
    Report report = {.stream = nowhere};
    Interner names = {0};
    File *file = parse_file(source_from_bytes("fuzz.kspec", (const char *)data, size), &names, &report);
    file->module.text = intern_string(&names, "fuzz");
    Compilation compilation = {file, &names, &report, .with_cuda = true, .verifies = true};
    if (report.errors) {
        check_module(file, &names, &report);
    } else if (run_passes(&compilation, NULL)) {
        const Printer *printer = compilation.printer;
        fprintf(nowhere, "%s%s", explain_module(printer), module_manifest(printer));
        describe_python_module(printer);
    }
    arena_release();
    return 0;
}

/* ---- Changing bytes seldom gets past the parser, so most mutations swap whole terms. */
typedef struct Range {
    size_t begin, end;
} Range;

static size_t below(unsigned *state, size_t limit) {
    *state = *state * 1664525U + 1013904223U;
    return (*state >> 8) % limit;
}

static bool in_word(uint8_t c) { return isalnum(c) || c == '_'; }

/* A word, perhaps with the brackets that follow it. */
static Range random_term(const uint8_t *data, size_t size, unsigned *state) {
    size_t begin = below(state, size);
    while (begin < size && !in_word(data[begin])) begin++;
    while (begin && begin < size && in_word(data[begin - 1])) begin--;
    size_t end = begin;
    while (end < size && in_word(data[end])) end++;
    if (end < size && (data[end] == '(' || data[end] == '[') && below(state, 4))
        for (int depth = 0; end < size;) {
            depth += (data[end] == '(' || data[end] == '[') - (data[end] == ')' || data[end] == ']');
            end++;
            if (!depth) break;
        }
    return (Range){begin, end};
}

/* % is the term that is replaced, and $ another one of the spec. */
static const char *const patterns[] = {"$",
                                       "$",
                                       "$",
                                       "$",
                                       "(% + $)",
                                       "(% * $)",
                                       "(% - 1)",
                                       "(% / $)",
                                       "(% << $)",
                                       "(-%)",
                                       "(% > $ ? % : $)",
                                       "(% == $)",
                                       "0",
                                       "1",
                                       "3",
                                       "0.5",
                                       "-1",
                                       "true",
                                       "%[$]",
                                       "%[0]",
                                       "[%, $]",
                                       "[%, $][$]",
                                       "[% for q in $]",
                                       "[% for q in 3][$]",
                                       "[% for q in $ if $ > 0]",
                                       "sum(%)",
                                       "sum(% for ..)",
                                       "sum(% for q in $..$)",
                                       "mean(% for q in $ if q > $)",
                                       "argmax(%)",
                                       "max(%, $)",
                                       "min(%)",
                                       "cumsum(%)",
                                       "cummax(% for q in $)",
                                       "sort(%)",
                                       "argsort(%, by: $)",
                                       "unique(%)",
                                       "lower_bound($, %)",
                                       "i64(%)",
                                       "u8(%)",
                                       "u64(%)",
                                       "f16(%)",
                                       "f32(%)",
                                       "c64(%)",
                                       "bool(%)",
                                       "mod(%, $)",
                                       "clamp(%, 0, $)",
                                       "pow(%, $)",
                                       "sqrt(%)",
                                       "complex(%, $)",
                                       "saturate(i8, %)",
                                       "bitcast(u32, %)",
                                       "batch_index()",
                                       "% for q in $",
                                       "% if $ > 1",
                                       "%; $ += $",
                                       "%; $[$] = $",
                                       "%; let q = $",
                                       "inout %",
                                       "bool",
                                       "i8",
                                       "u64",
                                       "f16",
                                       "c128"};

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    if (!size || !below(&seed, 8)) return LLVMFuzzerMutate(data, size, capacity);
    Range replaced = random_term(data, size, &seed);
    Text text = {0};
    append_bytes(&text, (const char *)data, replaced.begin);
    for (const char *at = patterns[below(&seed, COUNT_OF(patterns))]; *at; at++) {
        Range term = *at == '$' ? random_term(data, size, &seed) : replaced;
        if (*at == '$' || *at == '%')
            append_bytes(&text, (const char *)data + term.begin, term.end - term.begin);
        else
            append_bytes(&text, at, 1);
    }
    append_bytes(&text, (const char *)data + replaced.end, size - replaced.end);
    size = text.length < capacity ? text.length : capacity;
    memcpy(data, text_of(&text), size);
    arena_release();
    return size;
}
