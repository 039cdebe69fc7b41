/* Reads specs and follows their imports. */
#include "driver/files.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_SPEC = 4 << 20 };

const char *read_file(const char *path, size_t limit, size_t *length) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    Text text = {0};
    char bytes[1 << 16];
    for (size_t got; text.length <= limit && (got = fread(bytes, 1, sizeof bytes, file));)
        append_bytes(&text, bytes, got);
    int error = ferror(file) ? errno : 0;
    fclose(file);
    errno = error;
    *length = text.length;
    return error ? NULL : text_of(&text);
}

const char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return !slash ? "." : slash == path ? "/" : format("%.*s", (int)(slash - path), path);
}

const char *real_path(const char *path) {
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? format("%s", resolved) : NULL;
}

static const char *stem_of(const char *path) {
    char *stem = (char *)format("%s", strrchr(path, '/') ? strrchr(path, '/') + 1 : path),
         *dot = strrchr(stem, '.');
    if (dot && dot != stem) *dot = '\0';
    for (char *at = stem; *at; at++) *at = isalnum((unsigned char)*at) ? *at : '_';
    return stem;
}

static void name_module(Loader *loader, File *file) {
    const char *path = file->source->path;
    if (!file->module.text) file->module.text = intern_string(loader->names, stem_of(path));
    if (isdigit((unsigned char)file->module.text[0]) || equal(file->module.text, "kg")) {
        error_in(loader->report, path, "'%s' cannot be the prefix of a module's C names", file->module.text);
        add_help(loader->report, "start the file with a line such as: module my_kernels");
    }
}

static const char *find_import(const Loader *loader, const File *file, const char *name) {
    if (name[0] == '/') return real_path(name) ? name : NULL;
    const char *beside =
        strchr(file->source->path, '/') ? format("%s/%s", folder_of(file->source->path), name) : name;
    if (real_path(beside)) return beside;
    EACH (folder, loader->import_folders)
        if (real_path(format("%s/%s", folder, name))) return format("%s/%s", folder, name);
    return NULL;
}

static File *load_spec(Loader *loader, const char *path);

static File *load_import(Loader *loader, const File *file, Name name) {
    const char *path = find_import(loader, file, name.text);
    if (!path) {
        error_at(loader->report, name.span, "cannot find '%s'", name.text);
        add_help(loader->report, "imports are sought beside this file, then in each folder given with -I");
        return NULL;
    }
    if (loader->depth == MAX_NESTING) {
        error_at(loader->report, name.span, "imports nest more than %d deep", MAX_NESTING);
        return NULL;
    }
    loader->depth++;
    File *imported = load_spec(loader, path);
    loader->depth--;
    return imported;
}

static void load_imports(Loader *loader, File *file) {
    EACH (name, file->import_paths) {
        File *imported = load_import(loader, file, name);
        if (imported) PUSH(file->imports, imported);
        file->lacks_import |= !imported;
    }
}

const char *file_key(Interner *names, const char *path) {
    const char *real = real_path(path);
    return intern_string(names, real ? real : path);
}

static void refuse_blank(Loader *loader, const File *file) {
    Span start = {file->source, 0, 0};
    error_at(loader->report, start, "this spec is empty%s",
             file->source->length ? ", but for spaces and comments" : "");
    add_help(loader->report, "check that it was saved; for a module with nothing in it, write: module %s",
             file->module.text);
    add_edit(loader->report, start, format("module %s\n", file->module.text));
}

static File *load_spec(Loader *loader, const char *path) {
    const char *key = file_key(loader->names, path), *bytes = map_get(&loader->edited, key);
    File *file = map_get(&loader->files, key);
    if (file) return file;
    size_t length = bytes ? strlen(bytes) : 0;
    if (!bytes) bytes = read_file(path, LARGEST_SPEC, &length);
    if (!bytes || length > LARGEST_SPEC) {
        error_in(loader->report, path, "%s",
                 bytes ? "a spec can have at most 4 MiB" : format("cannot read it: %s", strerror(errno)));
        return NULL;
    }
    file = parse_file(source_from_bytes(path, bytes, length), loader->names, loader->report);
    map_put(&loader->files, key, file);
    PUSH(loader->read, path);
    name_module(loader, file);
    if (file->is_blank) refuse_blank(loader, file);
    load_imports(loader, file);
    return file;
}

Files load_specs(Loader *loader, Strings paths) {
    Files files = {0};
    Map seen = {0};
    EACH (path, paths) {
        const File *file = load_spec(loader, path);
        if (file && map_add(&seen, file)) PUSH(files, file);
    }
    return files;
}
