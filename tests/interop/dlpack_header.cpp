/* The header compiles as C++ too. */
#include DLPACK_HEADER
#include <kgen/dlpack.h>
