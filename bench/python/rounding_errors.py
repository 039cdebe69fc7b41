"""Compares the rounding errors of kgen and of PyTorch on rows of ordinary.py, against PyTorch in f64.

    rounding_errors.py build/release gpu/contractions/matmul_f32 gpu/pipelines/attention

ordinary.py must have built those rows. An error is a root mean square, as a share of that of the result.
"""

import argparse
from pathlib import Path

import torch
from cmake_cache import read_cache
from ops.op import Tensor
from ordinary_worker import Job, survey
from results import EAGER, is_chosen, row_id
from worker import opened

TIMEOUT = 600


def error_of(got: Tensor, exact: Tensor) -> float:
    return float((got.double() - exact).norm() / exact.norm())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("patterns", nargs="+")
    options = parser.parse_args()
    for row in survey(read_cache(options.build)["KGEN_WITH_CUDA"] == "ON")["rows"]:
        if not is_chosen(row, options.patterns):
            continue
        with opened(EAGER, row, TIMEOUT) as library:
            job = Job(row, library)
            wide = (x.double() if torch.is_tensor(x) and x.is_floating_point() else x for x in job.arguments)
            exact = job.op.peer(*wide)
            own = error_of(
                job.first_call(job.kgen(options.build.resolve() / "bench/ordinary")[0])[0][0], exact
            )
            peer = error_of(job.first_call(job.op.peer)[0][0], exact)
            print(f"{row_id(row):45} kgen {own:.1e}   {EAGER} {peer:.1e}")


if __name__ == "__main__":
    main()
