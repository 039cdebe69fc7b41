/* Each extension links its own copy of the runtime, but a program sees them as one library. So they register
 * in a list that the interpreter holds, and any of them can raise a bad index that another's op has met. */
#include "common.h"

/* Change this name whenever the struct changes. */
#define LIST_NAME "kgen.extensions.1"

typedef struct extension {
    kg_status (*take_fault)(kg_device gpu);
    const char *(*error)(void);
    struct extension *next;
} extension;

/* Python never unloads an extension, so the first one's entry can head the list. */
static extension own = {kg_take_fault, kg_error, NULL}, *first;
PyObject *kgpy_extension_list;

static void enter(extension *head) {
    if (first) return;
    first = head;
    if (first == &own) return;
    own.next = first->next;
    first->next = &own;
}

bool kgpy_join_extensions(void) {
    PyObject *shared = PyInterpreterState_GetDict(PyInterpreterState_Get());
    if (!shared) return PyErr_NoMemory();
    PyObject *list =
        PyObject_CallMethod(shared, "setdefault", "sN", LIST_NAME, PyCapsule_New(&own, LIST_NAME, NULL));
    extension *head = list ? PyCapsule_GetPointer(list, LIST_NAME) : NULL;
    if (!head) return false;
    kgpy_extension_list = list;
    KGPY_LOCKED(enter(head));
    return true;
}

bool kgpy_is_only_extension(void) { return !first->next; }

bool kgpy_check_faults(kg_device device) {
    for (const extension *at = first; at && device != KG_CPU; at = at->next) {
        kg_status status = at->take_fault(device);
        if (status != KG_OK) return kgpy_check(kg_refuse(status, "%s", at->error()));
    }
    return true;
}
