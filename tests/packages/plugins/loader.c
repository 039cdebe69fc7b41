/* Links no runtime, and loads the two libraries so that neither sees the other's symbols. The second must
 * still account for the first one's array, and be able to free it. */
#include "first.kg.h"

#include <dlfcn.h>
#include <stdlib.h>

static void *find(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL), *symbol = handle ? dlsym(handle, name) : NULL;
    if (symbol) return symbol;
    puts(dlerror());
    exit(EXIT_FAILURE);
}

#define FROM(library, function) ((__typeof__(&(function)))find(library, #function))

int main(void) {
    const char *first = "./libfirst.so", *second = "./libsecond.so";
    kg_device device = FROM(first, kg_default_device)();
    kg_array a = {0};
    if (FROM(first, first_make)(device, 3, &a, NULL)) return EXIT_FAILURE;
    printf("the second sees %s\n", FROM(second, kg_get_stats)(device).in_use ? "the array" : "nothing");
    if (FROM(second, kg_free)(&a, NULL)) return EXIT_FAILURE;
    printf("the first then has %zu bytes in use\n", FROM(first, kg_get_stats)(device).in_use);
    return EXIT_SUCCESS;
}
