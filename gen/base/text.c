#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static char *reserve(Text *text, size_t length) {
    if (!text->bytes || text->length + length >= text->capacity) {
        text->capacity = 2 * text->length + length + 1;
        char *larger = allocate(text->capacity);
        if (text->bytes) memcpy(larger, text->bytes, text->length);
        text->bytes = larger;
    }
    text->length += length;
    text->bytes[text->length] = '\0';
    return text->bytes + text->length - length;
}

void append_bytes(Text *text, const char *bytes, size_t length) {
    memcpy(reserve(text, length), bytes, length);
}

void append_list(Text *text, const char *pattern, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    /* Measuring with no buffer is several times slower than writing, so nearly all texts are formatted once,
     * here. */
    char first[1 << 16];
    size_t length = (size_t)vsnprintf(first, sizeof first, pattern, arguments);
    if (length < sizeof first)
        append_bytes(text, first, length);
    else
        vsnprintf(reserve(text, length), length + 1, pattern, again);
    va_end(again);
}

void append(Text *text, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    append_list(text, pattern, arguments);
    va_end(arguments);
}

const char *text_of(const Text *text) { return text->bytes ? text->bytes : ""; }

const char *format(const char *pattern, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, pattern);
    append_list(&text, pattern, arguments);
    va_end(arguments);
    return text_of(&text);
}

const char *join(Strings parts, const char *separator) {
    Text text = {0};
    EACH (part, parts) {
        if (part_at) append_bytes(&text, separator, strlen(separator));
        append_bytes(&text, part, strlen(part));
    }
    return text_of(&text);
}

bool equal(const char *a, const char *b) { return a == b || (a && b && strcmp(a, b) == 0); }

bool contains(Strings strings, const char *string) {
    EACH (candidate, strings)
        if (equal(candidate, string)) return true;
    return false;
}

static const char **intern_slot(const Interner *interner, const char *bytes, size_t length) {
    for (size_t at = hash_bytes(0, bytes, length);; at++) {
        const char **slot = &interner->slots[at & (interner->capacity - 1)];
        if (!*slot || (strncmp(*slot, bytes, length) == 0 && !(*slot)[length])) return slot;
    }
}

const char *intern(Interner *interner, const char *bytes, size_t length) {
    if (2 * interner->count >= interner->capacity) {
        Interner old = *interner;
        interner->capacity = old.capacity ? 2 * old.capacity : 64;
        interner->slots = NEW_ARRAY(const char *, interner->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i]) *intern_slot(interner, old.slots[i], strlen(old.slots[i])) = old.slots[i];
    }
    const char **slot = intern_slot(interner, bytes, length);
    if (!*slot) {
        *slot = memcpy(allocate(length + 1), bytes, length);
        interner->count++;
    }
    return *slot;
}

const char *intern_string(Interner *interner, const char *string) {
    return intern(interner, string, strlen(string));
}

int utf8_decode(const char *at, uint32_t *code_point) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned lead = (unsigned char)*at;
    int length = lead < 0x80 ? 1 : lead < 0xC0 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF8 ? 4 : 0;
    uint32_t code = length == 1 ? lead : lead & (0x7Fu >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (uint32_t)(at[i] & 0x3F);
    }
    *code_point = code;
    return code < lowest[length] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? 0 : length;
}

enum { LONGEST_SUGGESTION = 48 };

static int min(int a, int b) { return a < b ? a : b; }

/* Insertions, deletions, changes and swaps; a change of case is free. */
static int edit_distance(const char *a, int rows, const char *b, int columns) {
    int cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
    for (int i = 0; i <= rows; i++)
        for (int j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (!i || !j) continue;
            bool same = tolower((unsigned char)a[i - 1]) == tolower((unsigned char)b[j - 1]);
            cost[i][j] = min(cost[i - 1][j - 1] + !same, min(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[rows][columns];
}

void offer(Suggestion *suggestion, const char *name) {
    size_t wanted = strlen(suggestion->wanted), offered = strlen(name);
    if (wanted > LONGEST_SUGGESTION || offered > LONGEST_SUGGESTION || equal(name, suggestion->wanted))
        return;
    int distance = edit_distance(suggestion->wanted, (int)wanted, name, (int)offered);
    if (distance <= ((int)wanted + 1) / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
