#!/usr/bin/env bash
# Cross-compiles for aarch64, from a package and from source, and runs the results under qemu.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
needs aarch64-linux-gnu-gcc qemu-aarch64 dpkg-deb make ninja
install_kgen
toolchain=(--toolchain "$(echo "$prefix"/lib*/cmake/kgen/aarch64-linux-gnu.cmake)")
on_arm=(qemu-aarch64 -L /usr/aarch64-linux-gnu)
arm_prefix="$work/arm prefix"

# kgen itself. With no KGEN_HOST_PROGRAM, the example's spec is compiled by a kgen that the build makes for the host.
run cmake -S "$KGEN_SOURCE_DIR" -B "$work/arm" -G Ninja "${toolchain[@]}" -DBUILD_TESTING=OFF -DKGEN_WERROR=ON
build arm --target kgen kgen_runtime_shared diffusion
run "${on_arm[@]}" arm/examples/diffusion --quick
install_and_move arm "$arm_prefix"
prints "$("$prefix/bin/kgen" --version)" "${on_arm[@]}" "$arm_prefix/bin/kgen" --version
run cpack --config arm/CPackConfig.cmake -G DEB -B "$scratch/packages"
prints arm64 dpkg-deb --field "$scratch"/packages/kgen_*.deb Architecture

# A project that uses that package, with the host's kgen from PATH.
options=(-G "Unix Makefiles" "${toolchain[@]}" "-DCMAKE_PREFIX_PATH=$arm_prefix")
refuses "does not run on this machine" configure consumer build "${options[@]}" -DKGEN_HOST_PROGRAM=/bin/false
refuses "not 'kgen " configure consumer build "${options[@]}" -DKGEN_HOST_PROGRAM=/bin/true
PATH=$prefix/bin:$PATH run configure consumer build "${options[@]}" -UKGEN_HOST_PROGRAM
build build
prints "$consumer_result" "${on_arm[@]}" build/app/app
