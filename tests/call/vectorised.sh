#!/bin/sh
# Usage: vectorised.sh OBJDUMP OBJECT LOOPS
# Checks that the object has at least so many element loops on vector paths, and that each uses wide registers.
# A loop that is only the fallback of a speculative or separated one, or of a specialisation, may be scalar.
"$1" -d "$2" | awk -v wanted="$3" '
  /^[0-9a-f]+ <.*>:$/ {
    loop = match($2, /.*_(map|fold|fold_rows|select)_loop_(vector|wide)/) ? substr($2, 2, RLENGTH - 1) : ""
    if (loop) uses[loop] += 0
    fallback = loop
    if (sub(/_speculative_|_separated_|_interior_/, "_", fallback)) excused[fallback] = 1
  }
  loop && /%[yz]mm|v[0-9]+\.(16b|8h|4s|2d)/ { uses[loop]++ }
  END {
    for (loop in uses) {
      if (loop in excused) continue
      found++
      if (uses[loop] < 3) { print "not vectorised: " loop; failed = 1 }
    }
    if (found < wanted) { print "found " found + 0 " loops of " wanted; failed = 1 }
    exit failed
  }'
