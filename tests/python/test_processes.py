"""Forked workers, as in PyTorch's DataLoader. A child that hangs is ended by its alarm."""

from ctypes.util import find_library
from importlib.util import find_spec

import pytest
from support import run_python

OPENMP = """
import ctypes
nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 4, 0)"""
PYTORCH = """
import torch
torch.set_num_threads(4)
torch.ones(1 << 20).exp()"""
EARLIER_WORK = [
    pytest.param(
        OPENMP, id="OpenMP", marks=pytest.mark.skipif(not find_library("gomp"), reason="no libgomp")
    ),
    pytest.param(
        PYTORCH, id="PyTorch", marks=pytest.mark.skipif(not find_spec("torch"), reason="no PyTorch")
    ),
]
PROGRAM = """
import os, signal, warnings
import numpy as np

def large_call():
    import corners
    corners.kgen.set_threads(4)
    return corners.total(np.ones(1 << 22, np.float32)) == 1 << 22

{earlier_work}
{in_the_parent}
warnings.simplefilter("ignore")  # of forking a process that has threads
if os.fork() == 0:
    signal.alarm(60)
    os._exit(0 if large_call() else 1)
print(os.wait()[1], large_call())"""


@pytest.mark.parametrize("earlier_work", EARLIER_WORK)
@pytest.mark.parametrize("in_the_parent", ["pass", "import corners", "large_call()"])
def test_a_forked_child_makes_a_large_call(earlier_work: str, in_the_parent: str) -> None:
    assert run_python(PROGRAM.format(earlier_work=earlier_work, in_the_parent=in_the_parent)) == "0 True"
