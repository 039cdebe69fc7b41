#!/usr/bin/env bash
# The plain Makefile of examples/make, and a static link by hand. Arguments go to make.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
needs make pkg-config
install_kgen
cp -R "$KGEN_SOURCE_DIR/examples/make" project
cd project

PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$work refuses "cannot find kgen" make
PKG_CONFIG_PATH=$(echo "$prefix"/lib*/pkgconfig)
export PKG_CONFIG_PATH
prints "kgen $(pkg-config --modversion kgen)" "$prefix/bin/kgen" --version

run make clean
run make -j2 "$@"
prints "from -3 to 15" ./app
run make "$@"
must_say "up to date"

sleep 1 # Some file systems keep times in whole seconds.
sed -i 's/a \* x + y/y + x * a/' specs/vec.kspec
run make -j2 "$@"
must_say "-o generated/vec.kg.c.o"
must_not_say "-o generated/stats.kg.c.o"

rm generated/stats.kg.c generated/stats.kg.c.o
run make -j2 "$@"
prints "from -3 to 15" ./app

libraries=$(pkg-config --static --libs kgen)
eval "run cc -o static main.o generated/*.o ${libraries/-lkgen/-l:libkgen.a}"
LD_LIBRARY_PATH=$(pkg-config --variable=cudalibdir kgen) prints "from -3 to 15" ./static
run readelf --dynamic static
must_not_say libkgen
