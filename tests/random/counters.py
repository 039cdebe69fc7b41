"""Counts what compiled code executes: its basic blocks, the words that it copies, and its calls of libm.

The C compiler puts a call at the head of each block, and the linker sends the other calls here first. So the
counts owe nothing to the planner's own estimates.
"""

import subprocess

from operations import STEPS
from sketches import COSTLY

KINDS = [STEPS, *COSTLY]
FUNCTIONS = [(name, name + suffix, t) for name in COSTLY for suffix, t in (("f", "float"), ("", "double"))]
# Inlining would add nothing but compile time.
COMPILE_FLAGS = ["-fsanitize-coverage=trace-pc", "-fno-builtin-memcpy", "-Dalways_inline=unused"]
LINK_FLAGS = [f"-Wl,--wrap={symbol}" for symbol in ("memcpy", *(symbol for _, symbol, _ in FUNCTIONS))]


def flags_for(compiler: str) -> list[str]:
    """gcc for x86 copies a large struct by one instruction, unless it is told to call memcpy as others do."""
    by_call = "-mstringop-strategy=libcall"
    refused = subprocess.run([compiler, by_call, "-E", "-"], input=b"", capture_output=True).returncode
    return [*COMPILE_FLAGS, *[by_call] * (not refused)]


def wrapper(kind: str, symbol: str, t: str) -> str:
    names = "ab" if kind == "pow" else "a"
    head = f"{symbol}({', '.join(f'{t} {name}' for name in names)})"
    body = f"add({KINDS.index(kind)}, 1); return __real_{symbol}({', '.join(names)});"
    return f"{t} __real_{head};\n{t} __wrap_{head} {{ {body} }}\n"


SOURCE = f"""#include <stddef.h>
#include <stdint.h>
int64_t executed[{len(KINDS)}];
static void add(int kind, int64_t amount) {{ __atomic_fetch_add(&executed[kind], amount, __ATOMIC_RELAXED); }}
void __sanitizer_cov_trace_pc(void) {{ add(0, 1); }}
void *__real_memcpy(void *to, const void *from, size_t size);
void *__wrap_memcpy(void *to, const void *from, size_t size) {{
    add(0, (int64_t)size / 8);
    return __real_memcpy(to, from, size);
}}
""" + "".join(wrapper(*function) for function in FUNCTIONS)
