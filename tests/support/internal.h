/* What the files of the test library need from each other. */
#ifndef KGEN_TESTING_INTERNAL_H
#define KGEN_TESTING_INTERNAL_H
#include "testing.h"

void test_reseed(void);
/* Frees the case's arrays. Returns false if a byte outside the elements of one was changed. */
bool test_release_arrays(void);
/* Ends a capture that a failure left open, and destroys the case's graph. */
void test_release_graph(void);

#endif
