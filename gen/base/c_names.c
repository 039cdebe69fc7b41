#include "base/c_names.h"

#include <ctype.h>
#include <string.h>

static const char reserved_words[] =
    /* C and C++ */
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return"
    " co_yield compl concept const const_cast consteval constexpr constinit continue decltype default delete "
    "do"
    " double dynamic_cast else enum explicit export extern false float for friend goto if inline int long"
    " mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register"
    " reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct"
    " switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union"
    " unsigned using virtual void volatile while xor xor_eq"
    /* Macros of compilers and of the standard headers */
    " linux unix i386 errno stdin stdout stderr complex imaginary noreturn I NULL EOF BUFSIZ NAN INFINITY"
    " MAXFLOAT NDEBUG BYTE_ORDER BIG_ENDIAN LITTLE_ENDIAN PDP_ENDIAN CHAR_BIT L_tmpnam L_ctermid L_cuserid"
    " P_tmpdir math_errhandling EDOM ERANGE EILSEQ CLOCKS_PER_SEC MINSIGSTKSZ NFDBITS NZERO PIPE_BUF"
    " M_E M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2 M_LN2 M_LN10 M_LOG2E M_LOG10E"
    /* Functions whose names a module and an op could spell */
    " va_list va_start va_end va_arg va_copy aligned_alloc quick_exit at_quick_exit posix_memalign"
    /* CUDA */
    " threadIdx blockIdx blockDim gridDim warpSize ";

static bool starts_with(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool ends_with(const char *name, const char *suffix) {
    size_t length = strlen(name), wanted = strlen(suffix);
    return length > wanted && equal(name + length - wanted, suffix);
}

static bool is_standard_type(const char *name) {
    static const char *const stems[] = {"int",    "uint", "size_",      "ssize_", "ptrdiff_",
                                        "wchar_", "char", "max_align_", "float_", "double_",
                                        "fpos_",  "off_", "time_",      "clock_", "div_"};
    for (int i = 0; i < COUNT_OF(stems); i++)
        if (starts_with(name, stems[i]) && ends_with(name, "_t")) return true;
    return false;
}

static bool is_standard_macro(const char *name) {
    static const char *const prefixes[] = {
        "INT",    "UINT",   "SIZE_", "PTRDIFF_", "WCHAR_",    "WINT_",  "SIG_ATOMIC_", "CHAR_",
        "SCHAR_", "UCHAR_", "SHRT_", "USHRT_",   "LONG_",     "ULONG_", "LLONG_",      "ULLONG_",
        "RAND_",  "PATH_",  "NAME_", "FOPEN_",   "FILENAME_", "TMP_",   "LINE_"};
    static const char *const families[] = {"FLT_",     "DBL_",    "LDBL_",    "FP_",  "SEEK_",   "EXIT_",
                                           "HUGE_VAL", "CUDART_", "pthread_", "omp_", "MATH_ERR"};
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]) &&
            (ends_with(name, "_MAX") || ends_with(name, "_MIN") || ends_with(name, "_WIDTH")))
            return true;
    for (int i = 0; i < COUNT_OF(families); i++)
        if (starts_with(name, families[i])) return true;
    return false;
}

bool is_standard_name(const char *name) {
    return strstr(reserved_words, format(" %s ", name)) || is_standard_type(name) || is_standard_macro(name);
}

bool is_reserved_in_c(const char *name) {
    if (name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1])))
        return !ends_with(name, "_") || (ends_with(name, "__") && !ends_with(name, "___"));
    if (ends_with(name, "_")) return false;
    return is_standard_name(name) || starts_with(name, "kg_") || starts_with(name, "KG_") ||
           starts_with(name, "KGEN_");
}

const char *claim_c_name(Strings *taken, const char *name) {
    while (is_reserved_in_c(name) || contains(*taken, name)) name = format("%s_", name);
    PUSH(*taken, name);
    return name;
}

const char *c_string(const char *text) {
    Text quoted = {0};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '?') /* ?? would start a trigraph */
            append(&quoted, "\\%c", *at);
        else if (*at < ' ' || *at > '~')
            append(&quoted, "\\%03o", *at);
        else
            append(&quoted, "%c", *at);
    }
    return format("\"%s\"", text_of(&quoted));
}

/* Compilers warn of these, since they can make code read differently from how it compiles. */
static bool changes_direction(uint32_t code) {
    return (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

const char *c_comment(const char *text, const char *indent) {
    if (!text) return "";
    Text comment = {0};
    for (const char *at = text; *at;) {
        uint32_t code = 0;
        int length = utf8_decode(at, &code);
        if (code == '\n')
            append(&comment, "%s\n%s * ", at > text && at[-1] == '\\' ? "." : "", indent);
        else if (!length || code < ' ' || changes_direction(code))
            append(&comment, " ");
        else
            append_bytes(&comment, at, (size_t)length);
        if ((code == '*' && at[1] == '/') || (code == '/' && at[1] == '*') || (code == '?' && at[1] == '?'))
            append(&comment, " ");
        at += length ? length : 1;
    }
    return format("%s/* %s */\n", indent, text_of(&comment));
}
