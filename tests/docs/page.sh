# shellcheck shell=bash
# Follows a page of the manual as a reader would. The words after a fence's language are not shown to readers:
#
#   ```c file=main.c      is written to that file, and with append=main.c added to it
#   ```kspec              is a whole spec, which specs.sh checks; after "kspec refused" it must have an error
#   ```console            has commands after "$ ". Each must print the lines below it or, with none, succeed
# shellcheck source=tests/packages/common.sh
. "$KGEN_SOURCE_DIR/tests/packages/common.sh"

run_console() {
    local rest=$'\n'$1 entry
    while [[ $rest == $'\n$ '* ]]; do
        rest=${rest#$'\n$ '}
        entry=${rest%%$'\n$ '*}
        rest=${rest#"$entry"}
        echo "\$ ${entry%%$'\n'*}"
        if [[ $entry == *$'\n'* ]]; then
            prints "${entry#*$'\n'}" bash -c "${entry%%$'\n'*} || [[ \$? == 1 && \$0 == *error* ]]" "$entry"
        else
            run bash -c "$entry"
        fi
    done
    [[ -z $rest ]] || fail "a console block must start with a command: $rest"
}

# follow PAGE [LAST LINE]. With CONSOLE=: it only writes the files. $SPEC is called with the fence and the file
# of each kspec block.
follow() {
    local line fence="" text="" file
    while IFS= read -r -u 3 line && [[ $line != "${2:-$'\n'}" ]]; do
        if [[ $line != '```'* ]]; then
            text+=$line$'\n'
        elif [[ -z $fence ]]; then
            fence=$line text=""
        else
            case $fence in
            *' file='*) file=${fence#* file=} && printf %s "$text" >"$file" ;;
            *' append='*) file=${fence#* append=} && printf '\n%s' "$text" >>"$file" ;;
            '```kspec'*) file=example.kspec && printf %s "$text" >"$file" ;;
            '```console') "${CONSOLE:-run_console}" "${text%$'\n'}" ;;
            esac
            [[ $fence != '```kspec'* ]] || "${SPEC:-:}" "$fence" "$file"
            fence=""
        fi
    done 3<"$KGEN_SOURCE_DIR/$1"
}

needs_python_module() {
    python3 -c "import $1" 2>/dev/null && return
    echo "skipped: Python has no $1"
    exit 77
}
