/* For bools.kspec: C code that relies on a bool being 0 or 1. */
#include <kgen/kgen.h>

KG_FN bools_Switch toggled(bools_Switch s) {
    s.id = s.on + s.spare[1];
    s.on = !s.on;
    return s;
}
