"""A module as a program written for kgen 0.1 uses it."""

import sys

try:
    import numpy as np
except ImportError:
    sys.exit(77)
import vec

x = np.array([[1, 2, 3], [4, 5, 6]], np.float32)
z = vec.axpy(10, x, x[1])
assert isinstance(z, np.ndarray) and z.dtype == np.float32
assert z.tolist() == [[14, 25, 36], [44, 55, 66]]
assert vec.axpy(a=1, x=x, y=1, out=z, stream=None) is z and z[1, 2] == 7
assert vec.total(x.T).tolist() == [5, 7, 9]
assert vec.within(x.ravel(), {"low": 2, "high": 5}).tolist() == [2, 3, 4]
assert vec.within(x.ravel(), (2, 5), keep_count=True).room == (6,)
assert np.dtype(vec.Range).names == ("low", "high")
assert np.from_dlpack(vec.kgen.Array(x)).tolist() == x.tolist()
assert vec.kgen.gpu_count() >= 0 and "in_use" in vec.kgen.stats("cpu")

for error, wrong in (ValueError, x.T), (TypeError, x.astype(np.int32)):
    try:
        vec.axpy(1, x, wrong)
    except error:
        continue
    sys.exit(f"no {error.__name__}")
