#!/usr/bin/env bash
# cpack's tarball and .deb hold the same working tree.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
needs dpkg-deb dpkg-shlibdeps file

run cpack --config "$KGEN_BINARY_DIR/CPackConfig.cmake" -B "$scratch/packages"
mkdir tar
tar -xzf "$scratch"/packages/kgen-*.tar.gz -C tar --strip-components=1
dpkg-deb --extract "$scratch"/packages/kgen_*.deb deb
diff <(cd tar && find . -type f -printf '%f\n' | sort) <(cd deb/usr && find . -type f -printf '%f\n' | sort) ||
    fail "they hold different files"

run dpkg-deb --field "$scratch"/packages/kgen_*.deb Architecture Depends
must_say "Architecture: $(dpkg --print-architecture)"
must_say m4
must_say libc6

run tar/bin/kgen "$here/consumer/kernels/vec.kspec"
run configure consumer build "-DCMAKE_PREFIX_PATH=$work/deb/usr" -DKGEN_CUDA=OFF
build build
KG_DEVICE=cpu prints "$consumer_result" build/app/app
