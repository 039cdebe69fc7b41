"""The rows of ordinary.py. Each module is one family, and describes the ops of one spec in bench/specs."""

from . import reuse, samples, spellings

FAMILIES = {"ordinary": samples.OPS, "spellings": spellings.OPS, "reuse": reuse.OPS}
