/* kgen.Array, and the order of GPU work among the streams that a call's arrays belong to. */
#ifndef KGEN_BINDINGS_PYTHON_ARRAY_H
#define KGEN_BINDINGS_PYTHON_ARRAY_H
#include "operand.h"

/* cudaStreamLegacy, which DLPack passes in place of NULL, and cudaStreamPerThread. */
enum { KGPY_LEGACY_STREAM = 1, KGPY_PER_THREAD_STREAM = 2 };

/* Each extension has a type of its own, whose methods use its runtime. All take each other's arrays, which
 * they know by this name. It changes whenever the struct does. */
#define KGPY_ARRAY_LAYOUT "kgen.Array.1"

typedef struct kgpy_array {
    PyObject head;
    kg_array view;           /* never changes */
    kgpy_kind kind;          /* of the call that made it */
    struct kgpy_array *root; /* the one that owns the memory: itself, or else a reference */
    /* These two count only in a root on a GPU. */
    kgpy_stream home; /* runs after all work that kgen has queued on the memory */
    bool escaped;     /* another library or a graph may use it, on any stream */
} kgpy_array;

/* ---- array.c */
PyObject *kgpy_array_type(void);
/* It raises nothing. */
bool kgpy_is_array_type(PyTypeObject *type);
void kgpy_open_array(kgpy_operand *operand);
/* Takes the memory over and leaves *owning a view, unless it fails. */
PyObject *kgpy_array_new(kg_array *owning, kgpy_kind kind, kgpy_stream stream);
/* Shows part of another's memory. */
PyObject *kgpy_array_view(kgpy_array *source, const kg_array *view);
/* A dense copy at the true length. A device below 0 is the source's, and `stream` may be NULL. */
PyObject *kgpy_array_copy(PyObject *source, kg_device device, PyObject *stream);
/* Its view at the true length, which waits if it is counted. Its root's home is then the stream to follow. */
bool kgpy_array_contents(kgpy_array *array, kg_array *out);

/* ---- export.c: its methods for other libraries. */
PyObject *kgpy_array_dlpack(PyObject *self, PyObject *arguments, PyObject *keywords);
PyObject *kgpy_array_dlpack_device(PyObject *self, PyObject *Py_UNUSED(none));
PyObject *kgpy_array_cuda_interface(PyObject *self, void *Py_UNUSED(closure));
PyObject *kgpy_array_to_numpy(PyObject *self, PyObject *arguments, PyObject *keywords);
int kgpy_array_get_buffer(PyObject *self, Py_buffer *buffer, int flags);
void kgpy_array_release_buffer(PyObject *Py_UNUSED(self), Py_buffer *buffer);

/* ---- item.c: its number, if it is 0-d. On a GPU these wait. */
PyObject *kgpy_array_item(PyObject *self, PyObject *Py_UNUSED(none));
PyObject *kgpy_array_int(PyObject *self);
PyObject *kgpy_array_float(PyObject *self);
PyObject *kgpy_array_complex(PyObject *self, PyObject *Py_UNUSED(none));
PyObject *kgpy_array_index(PyObject *self);
int kgpy_array_truth(PyObject *self);
PyObject *kgpy_array_compare(PyObject *self, PyObject *other, int operation);

/* ---- retired.c: GPU memory that is free once the whole device has been waited for. */
void kgpy_retire(kg_array *owning);
/* Whether so much waits that it is worth the wait. */
bool kgpy_much_is_retired(void);
/* Waits and frees it, and says whether there was any. It raises nothing. `stream` is not being captured, but
 * any other may be. */
bool kgpy_reclaim(kg_device gpu, kg_stream stream);

/* ---- stream.c */
PyObject *kgpy_stream_type(void);
bool kgpy_parse_stream(kgpy_label label, PyObject *object, kgpy_stream *out);

/* ---- work.c. One call's work on one GPU. */
typedef struct kgpy_work {
    kg_device device;
    kgpy_operand *const *operands;
    int operand_count;
    kgpy_stream stream;
    kgpy_stream current[KGPY_KINDS]; /* of the frameworks in `known` */
    unsigned known, forked;          /* sets of kinds */
    bool capturing, has_foreign;
} kgpy_work;

/* Chooses the stream, unless `stream` names one, and opens the foreign operands. Call kgpy_work_end even if
 * this fails. On the CPU it, fork and end do nothing, and the stream is NULL. */
bool kgpy_work_begin(kgpy_work *work, const char *who, kg_device device, kgpy_operand *const *operands,
                     int operand_count, PyObject *stream);
/* Raises a bad index that another extension has met on the GPU, as the runtime does for this one's. */
bool kgpy_work_check_faults(const kgpy_work *work);
/* Orders the stream after all that the operands wait for. Frameworks allocate results before this. */
bool kgpy_work_fork(kgpy_work *work);
/* Orders the operands' streams after the work, and gives `succeeded` unless that fails. */
bool kgpy_work_end(kgpy_work *work, bool succeeded);
/* As kg_stream_after_on, but a capture is never made to wait for work outside it. *ordered may be NULL. */
bool kgpy_order(kg_device gpu, kg_stream later, kg_stream earlier, bool *ordered);

/* Runs a call of the runtime while other Python threads go on. */
#define KGPY_WITHOUT_GIL(statement)                                                                          \
    do {                                                                                                     \
        PyThreadState *kgpy_thread = PyEval_SaveThread();                                                    \
        statement;                                                                                           \
        PyEval_RestoreThread(kgpy_thread);                                                                   \
    } while (0)

/* Makes `stream` the home of a root. */
void kgpy_array_move_home(kgpy_array *root, kgpy_stream stream);

#endif
