#!/bin/bash
# abi.sh [--raise]: KG_KERNEL_ABI must change with kgen's version, and with the types and calls that generated code
# shares with the library. Comments, spacing and the skeletons' code do not count. --raise gives it the next number.
set -eu
record=$(realpath "$(dirname "$0")/abi.txt")
root=$(realpath "$(dirname "$0")/../..")
cd "$root/runtime/include/kgen/kernel"

fingerprint=$(
    grep '^#define KG_VERSION ' ../kgen.h
    cat op.h body.h record.h "$root"/bindings/include/kgen/kernel/python.h \
        "$root"/kernels/include/kgen/kernel/{cpu,cuda/*plan}.h | sed -zE 's#/\*([^*]|\*+[^*/])*\*+/##g' |
        awk '/^(typedef|struct|enum|(kg_status|size_t|void) \*?kg_)/ { on = 1 }
             on { print; depth += gsub(/{/, "") - gsub(/}/, ""); on = depth || !/; *$/ }'
)
fingerprint=$(tr -d ' \n' <<<"$fingerprint" | sha256sum | cut -c 1-16)
number=$(sed -n 's/^#define KG_KERNEL_ABI //p' op.h)

[[ $(cat "$record") != "$number $fingerprint" ]] || exit 0
if [[ ${1:-} != --raise ]]; then
    echo "What generated code shares with the runtime has changed. Run: tests/compat/abi.sh --raise"
    exit 1
fi
sed -i "s/^#define KG_KERNEL_ABI .*/#define KG_KERNEL_ABI $((number + 1))/" op.h
echo "$((number + 1)) $fingerprint" >"$record"
