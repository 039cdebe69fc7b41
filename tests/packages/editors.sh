#!/usr/bin/env bash
# usage: editors.sh vim | editors.sh vscode VENV.  Under each line of marks.txt is how it must be highlighted.
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"

sed -n '1~2p' "$here/editors/marks.txt" >sample.kspec
sed -n '2~2p' "$here/editors/marks.txt" >marks.wanted

# Every function in the generator's own tables.
functions=$(
    sed -nE 's/^ *X\([A-Z0-9]+, ([a-z0-9]+), .*(CALLABLE|ROUNDING|MATHS).*/\1/p' "$KGEN_SOURCE_DIR/gen/ir/primitive.h"
    sed -n '/^const Builtin .*\[\] = {/,/};/p' "$KGEN_SOURCE_DIR"/gen/check/*.c | grep -oE '\{"\w+"' | tr -d '{"'
)
[[ $functions == *sqrt*argsort* ]] || fail "the generator's tables of functions were not found"
for name in $functions; do
    echo "$name(x)" >>sample.kspec
    echo "${name//?/f}..." >>marks.wanted
done

if [[ $1 == vim ]]; then
    needs vim
    ln -s "$KGEN_SOURCE_DIR/editors/vim" plugin
    printf 'set nocompatible runtimepath^=plugin\nfiletype plugin on\nsyntax on\n' >vimrc
    run vim -es -u vimrc -i NONE -S "$here/editors/marks.vim" -c quit sample.kspec

    printf 'op f(x: f32[..]) -> y: f32[..] {\n    y = z\n}\n' >bad.kspec
    PATH=$KGEN_BINARY_DIR/gen:$PATH run vim -es -u vimrc -i NONE -c 'compiler kgen' -c 'silent make' \
        -c 'call writefile([printf("%d %d:%d %s", len(getqflist()), line("."), col("."), &cms)], "found")' -c quit bad.kspec
    prints "1 2:9 # %s" cat found
else
    # babi is an editor whose highlighter runs TextMate grammars on Oniguruma, as VS Code's does.
    [[ -x $2/bin/pip ]] || python3 -m venv "$2" || exit 77
    "$2/bin/pip" install --quiet --disable-pip-version-check --retries 1 babi || exit 77
    "$2/bin/python" -B "$here/editors/marks.py" "$KGEN_SOURCE_DIR/editors/vscode" sample.kspec >marks.found
fi
diff <(paste -d '\n' sample.kspec marks.wanted) <(paste -d '\n' sample.kspec marks.found) -U1 || fail "the marks differ"
