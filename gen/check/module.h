/* The checker: from a file's syntax tree to a program for each specialisation of each op. */
#ifndef KGEN_CHECK_MODULE_H
#define KGEN_CHECK_MODULE_H
#include "ir/module.h"
#include "syntax/tree.h"

enum { MAX_SPECIALISATIONS = 1024, MAX_CONSTANT_CHOICES = 64 };

/* The result is whole only if no error was reported. It lasts until the next module is checked. */
Module *check_module(const File *file, Interner *names, Report *report);

#endif
