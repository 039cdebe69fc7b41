#!/usr/bin/env bash
# usage: follow.sh PAGE [LAST LINE].  Runs the page's examples against an installed kgen; a whole page needs NumPy.
# shellcheck source=tests/docs/page.sh
. "$KGEN_SOURCE_DIR/tests/docs/page.sh"
(($# > 1)) || needs_python_module numpy
install_kgen
PATH=$prefix/bin:$PATH
export CMAKE_BUILD_PARALLEL_LEVEL=2

follow "$@"
[[ -d build ]] || fail "the page built nothing"
