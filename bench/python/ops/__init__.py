"""The rows of ordinary.py. Each module is one family, and describes the ops of one spec in bench/specs."""

from . import contractions, fresh_1, fresh_2, fresh_3, pipelines, reuse, samples, spellings

FAMILIES = {
    "ordinary": samples.OPS,
    "spellings": spellings.OPS,
    "reuse": reuse.OPS,
    "fresh_1": fresh_1.OPS,
    "fresh_2": fresh_2.OPS,
    "fresh_3": fresh_3.OPS,
    "contractions": contractions.OPS,
    "pipelines": pipelines.OPS,
}
