/* kgen.Array, and the ordering of GPU work among the streams of a call's arrays.
 *
 * An Array that owns its memory is a root, and views hold a reference to theirs. A root on a GPU has a home
 * stream, which is ordered after all work that kgen has queued on the memory. A call on another stream first
 * waits for the home, and then becomes it. The memory is freed on the home stream, unless it has escaped to
 * another library or a graph, in which case retired.c frees it. */
#ifndef KGEN_BINDINGS_PYTHON_ARRAY_H
#define KGEN_BINDINGS_PYTHON_ARRAY_H
#include "operand.h"

/* cudaStreamLegacy, which DLPack passes in place of NULL, and cudaStreamPerThread. */
enum { KGPY_LEGACY_STREAM = 1, KGPY_PER_THREAD_STREAM = 2 };

/* Each extension has its own Array type, whose methods use its own runtime. They accept each other's arrays,
 * which they recognise by a capsule of this name. Change the name whenever the struct changes. */
#define KGPY_ARRAY_LAYOUT "kgen.Array.1"

typedef struct kgpy_array {
    PyObject head;
    kg_array view;           /* never changes */
    kgpy_kind kind;          /* the kind of results of the call that made it */
    struct kgpy_array *root; /* itself, or a strong reference to the owner of the memory */
    /* These two are used only in a root on a GPU. */
    kgpy_stream home; /* runs after all work that kgen has queued on the memory */
    bool escaped;     /* another library or a graph may use it, on any stream */
} kgpy_array;

/* ---- array.c */
PyObject *kgpy_array_type(void);
/* It raises nothing. */
bool kgpy_is_array_type(PyTypeObject *type);
void kgpy_open_array(kgpy_operand *operand);
/* Returns a new Array that owns the memory, and turns *owning into a view. On failure the caller still owns
 * it. */
PyObject *kgpy_array_new(kg_array *owning, kgpy_kind kind, kgpy_stream stream);
/* Returns a new Array that views part of the source's memory, and keeps that alive. */
PyObject *kgpy_array_view(kgpy_array *source, const kg_array *view);
/* Returns a dense copy of the elements in use. A negative device means the source's, and `stream` may be
 * NULL. */
PyObject *kgpy_array_copy(PyObject *source, kg_device device, PyObject *stream);
/* Gives a view of the elements in use, which waits if there is a count. To read them on a GPU, order the
 * reader after the root's home stream. */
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

/* ---- retired.c: GPU memory that can be freed only after a wait for the whole device. */
void kgpy_retire(kg_array *owning);
/* Whether enough memory is retired to justify that wait. */
bool kgpy_should_reclaim(void);
/* Waits for the GPU, frees its retired memory, and returns whether there was any. It raises nothing. `stream`
 * must not be capturing, but any other stream may be. */
bool kgpy_reclaim(kg_device gpu, kg_stream stream);

/* ---- stream.c */
PyObject *kgpy_stream_type(void);
bool kgpy_parse_stream(kgpy_label label, PyObject *object, kgpy_stream *out);

/* ---- work.c: the stream of one call on one GPU, and its ordering with the operands' streams. */
typedef struct kgpy_work {
    kg_device device;
    kgpy_operand *const *operands;
    int operand_count;
    kgpy_stream stream;
    kgpy_stream current[KGPY_KINDS]; /* the current streams of the frameworks in `known` */
    unsigned known, forked;          /* bit sets of kinds: stream looked up; stream waited for */
    bool capturing, has_foreign;
} kgpy_work;

/* Chooses the stream, unless `stream` names one, and opens the foreign operands. Call kgpy_work_end even if
 * this fails. On the CPU the stream is NULL, and kgpy_work_fork and kgpy_work_end do nothing. */
bool kgpy_work_begin(kgpy_work *work, const char *who, kg_device device, kgpy_operand *const *operands,
                     int operand_count, PyObject *stream);
/* Raises a bad index that another extension has met on the GPU, as the runtime does for this one's. */
bool kgpy_work_check_faults(const kgpy_work *work);
/* Orders the work's stream after the operands' streams. Frameworks must allocate their results before
 * this. */
bool kgpy_work_fork(kgpy_work *work);
/* Orders the operands' streams after the work. Returns `succeeded`, or false if that ordering fails. */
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
