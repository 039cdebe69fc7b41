#!/bin/bash
# mismatch.sh KGEN LIBRARY: generated code neither compiles against another version's headers, nor links against
# another version's library.
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/../gen/common.sh"
library=$2

echo 'op f(x: f32[..]) -> y: f32[..] { y = x }' >vec.kspec
echo 'int main(void) { return 0; }' >main.c
expect 0 "" --python -o . vec.kspec
cp -r "$here/../../runtime/include" theirs
sed -i 's/^#define KG_KERNEL_ABI .*/#define KG_KERNEL_ABI 0/' theirs/kgen/kernel/op.h

# The preprocessor is enough, and needs no CUDA if a missing header may be passed over.
for source in vec.kg.c vec.kg.cu vec.kg.py.c; do
    "${CC:-cc}" -x c -M -MG "${includes[@]}" $source >/dev/null || fail "$source refuses its own runtime"
    said=$("${CC:-cc}" -x c -M -MG -I theirs "${includes[@]}" $source 2>&1) &&
        fail "$source takes another runtime"
    [[ $said == *"written by another version of kgen"* ]] || fail "$source says: $said"
done

expect 0 "" --cpu-only -o . vec.kspec
"${CC:-cc}" "${includes[@]}" main.c vec.kg.c "$library" -lm || fail "it does not link against its own library"
sed -i 's/KG_KERNEL_ABI != .*/KG_KERNEL_ABI != 0/' vec.kg.c
said=$("${CC:-cc}" -I theirs "${includes[@]}" main.c vec.kg.c "$library" -lm 2>&1) &&
    fail "it links against another library"
[[ $said == *kg_call_op_in_runtime_of_abi_0* ]] || fail "the linker says: $said"
finish
