#!/usr/bin/env bash
# The installed tree: it names no place that it came from, and its program and manual page work where it lies.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"
needs groff
install_kgen

places="(?<![\\w.])(\\Q$KGEN_SOURCE_DIR\\E|\\Q$KGEN_BINARY_DIR\\E)/|first prefix"
if grep -rIlP --exclude='*.md' "$places" "$prefix"; then
    fail "these files name the checkout, the build or the old prefix"
fi
run readelf --dynamic "$prefix/bin/kgen" "$prefix"/lib*/libkgen.so
must_say "soname: [libkgen.so."
must_not_say "$KGEN_BINARY_DIR"
must_not_say "libcuda.so"

# Through a link on PATH, as `ln -s` into ~/bin would give.
mkdir links
ln -s "$prefix/bin/kgen" links/kgen
PATH=$work/links:$PATH run kgen --depfile vec.d "$here/consumer/kernels/vec.kspec"
grep -qF 'moved\ prefix/share/kgen/templates/header.m4' vec.d || fail "it used other templates than its own"
run "$prefix/bin/kgen" --check "$prefix/share/kgen/specs/kg_fill.kspec"

page=$prefix/share/man/man1/kgen.1
prints "" groff -man -ww -z "$page"
run groff -man -Tascii -P-cbou "$page"
must_say "$("$prefix/bin/kgen" --version)"
documented=$(sed -n '/^OPTIONS/,/^ENVIRONMENT/p' <<<"$output" | grep -oE '^ {1,8}-[-a-zA-Z]+' | tr -d ' ' | sort)
offered=$("$prefix/bin/kgen" --help | grep -oE '^ +-[-a-zA-Z]+' | tr -d ' ' | sort)
[[ $documented == "$offered" ]] || fail "the manual page has: $documented"$'\n'"but --help has: $offered"
