#!/bin/bash
# errors.sh KGEN SPEC: kgen reports exactly the lines that end in "# error: TEXT" or "# error: TEXT # help: TEXT".
# shellcheck source=tests/gen/common.sh
source "$(dirname "$0")/common.sh"
cp "$2" spec.kspec

"$kgen" spec.kspec 2>said
[[ $? == 1 && ! -e generated ]] || fail "kgen must exit with 1 and write nothing"

while IFS=: read -r line text; do
    text=${text#*# error: }
    help=
    [[ $text == *" # help: "* ]] && help=${text#* # help: }
    # The quoted source line holds the expected text too, so it is left out.
    report=$(awk -v start="spec.kspec:$line:" '/: error: / { on = index($0, start) == 1 } on && !/^ *[0-9]* \|/' said)
    [[ $report == *"${text% # help: *}"*"$help"* ]] || fail "line $line should give '$text', but gave: $report"
done < <(grep -n '# error: ' spec.kspec)

while IFS=: read -r _ line rest; do
    sed -n "${line}p" spec.kspec | grep -q '# error: ' || fail "unexpected on line $line:$rest"
done < <(grep '^spec.kspec:[0-9:]*: error: ' said)
finish
