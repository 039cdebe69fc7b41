/* A call's work goes on one stream, in a fork and join. That stream first waits for each operand's: the
 * current stream of its framework, or a kgen.Array's home. Afterwards the frameworks' streams wait for it, so
 * that they neither read a result too early nor reuse an input's memory. Usually all are the same stream, and
 * then no event is recorded. */
#include "array.h"

static bool is_capturing(kg_device gpu, kg_stream stream) {
    bool capturing = false;
    return kg_is_capturing_on(gpu, stream, &capturing) == KG_OK && capturing;
}

bool kgpy_order(kg_device gpu, kg_stream later, kg_stream earlier, bool *ordered) {
    bool orders = later != earlier && (!is_capturing(gpu, later) || (earlier && is_capturing(gpu, earlier)));
    if (ordered) *ordered = orders;
    return !orders || kgpy_check(kg_stream_after_on(gpu, later, earlier));
}

/* An operand on another device is either a 0-d value, or an error that the op will report. */
static bool is_here(const kgpy_work *work, const kgpy_operand *operand) {
    return operand->view.device == work->device;
}

static kgpy_array *root_of(const kgpy_work *work, int at) {
    const kgpy_operand *operand = work->operands[at];
    return operand->array && is_here(work, operand) ? operand->array->root : NULL;
}

/* Looks up the frameworks' current streams. It sets *first to the first of them, or else to the first Array's
 * home; with neither, it leaves it NULL. */
static bool find_streams(kgpy_work *work, const kgpy_stream **first) {
    for (int at = 0; at < work->operand_count; at++) {
        kgpy_kind kind = work->operands[at]->kind;
        const kgpy_framework *framework = kgpy_frameworks[kind];
        if (!is_here(work, work->operands[at]) || !framework || !framework->current_stream ||
            work->known >> kind & 1)
            continue;
        if (!framework->current_stream(work->device, &work->current[kind])) return false;
        work->known |= 1U << kind;
        if (!*first) *first = &work->current[kind];
    }
    for (int at = 0; at < work->operand_count && !*first; at++)
        if (root_of(work, at)) *first = &root_of(work, at)->home;
    return true;
}

static bool choose_stream(kgpy_work *work, const char *who, PyObject *named) {
    const kgpy_stream *first = NULL;
    if (!find_streams(work, &first)) return false;
    if (named) return kgpy_parse_stream((kgpy_label){who, "stream"}, named, &work->stream);
    if (first) work->stream = (kgpy_stream){first->handle, Py_XNewRef(first->owner)};
    return true;
}

bool kgpy_work_begin(kgpy_work *work, const char *who, kg_device device, kgpy_operand *const *operands,
                     int operand_count, PyObject *stream) {
    work->device = device;
    work->operands = operands;
    work->operand_count = operand_count;
    work->stream = (kgpy_stream){NULL, NULL};
    work->known = work->forked = 0;
    work->capturing = work->has_foreign = false;
    if (device != KG_CPU && !choose_stream(work, who, stream)) return false;
    for (int at = 0; at < operand_count; at++) {
        if (!operands[at]->foreign) continue;
        if (kgpy_suits_any_gpu(operands[at]) && device != KG_CPU) operands[at]->view.device = device;
        if (!kgpy_open_foreign(operands[at], is_here(work, operands[at]) ? work->stream.handle : NULL))
            return false;
        work->has_foreign = true;
    }
    return true;
}

bool kgpy_work_check_faults(const kgpy_work *work) {
    /* An error would end the capture, so it is left for the first call after that. */
    return kgpy_is_only_extension() || is_capturing(work->device, work->stream.handle) ||
           kgpy_check_faults(work->device);
}

bool kgpy_work_fork(kgpy_work *work) {
    if (work->device == KG_CPU) return true;
    kg_stream stream = work->stream.handle;
    for (unsigned kind = 0; kind < KGPY_KINDS; kind++) {
        bool ordered = false;
        if (work->known >> kind & 1 &&
            !kgpy_order(work->device, stream, work->current[kind].handle, &ordered))
            return false;
        work->forked |= (unsigned)ordered << kind;
    }
    for (int at = 0; at < work->operand_count; at++) {
        kgpy_array *root = root_of(work, at);
        if (!root) continue;
        if (!kgpy_order(work->device, stream, root->home.handle, NULL)) return false;
        work->capturing = is_capturing(work->device, stream);
        if (work->capturing)
            root->escaped = true;
        else
            kgpy_array_move_home(root, work->stream);
    }
    if (kgpy_should_reclaim() && !is_capturing(work->device, stream)) kgpy_reclaim(work->device, stream);
    return true;
}

static kg_status join(kgpy_work *work) {
    kg_stream stream = work->stream.handle;
    kg_status status = KG_OK;
    for (unsigned kind = 0; kind < KGPY_KINDS && status == KG_OK; kind++)
        if (work->forked >> kind & 1)
            status = kg_stream_after_on(work->device, work->current[kind].handle, stream);
    /* Another thread may have changed an Array's home while this one had released the GIL. */
    for (int at = 0; at < work->operand_count && status == KG_OK && !work->capturing; at++)
        if (root_of(work, at))
            status = kg_stream_after_on(work->device, root_of(work, at)->home.handle, stream);
    /* A foreign producer may reuse its memory as soon as we drop it, on a stream that we cannot order. So
     * wait. */
    if (work->has_foreign && status == KG_OK) KGPY_WITHOUT_GIL(status = kg_sync_on(work->device, stream));
    return status;
}

bool kgpy_work_end(kgpy_work *work, bool succeeded) {
    if (work->device == KG_CPU) return succeeded;
    kg_status status = join(work);
    succeeded = succeeded && (work->has_foreign ? kgpy_check_wait(status, work->device) : kgpy_check(status));
    for (unsigned kind = 0; kind < KGPY_KINDS; kind++)
        if (work->known >> kind & 1) Py_XDECREF(work->current[kind].owner);
    Py_XDECREF(work->stream.owner);
    return succeeded;
}
