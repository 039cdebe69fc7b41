"""mutations.py CC OBJECT... [FLAG...]: shows that the statements in specs/ can fail.

Each mutation breaks one line of the planner. This recompiles that file, links it with the other objects of
kgen, and requires some plan to differ from its statement. A mutant that crashes, or a line that has changed,
fails the test too.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from statements import differences

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

# What it breaks: the file in gen/schedule, a text that occurs there once, and its replacement.
MUTATIONS = {
    "storing always pays": ("cost.c", "return gain > worth_a_plan ||", "return true ||"),
    "storing never pays": ("cost.c", "return gain > worth_a_plan ||", "return false &&"),
    "no second plan": ("cost.c", "worth_a_plan = 1.33", "worth_a_plan = 1e9"),
    "unrolling never pays": ("unroll.c", "worth_unrolling = 1.25", "worth_unrolling = 1e9"),
    "invariants stay": ("invariants.c", "LEAST_GAIN = 8", "LEAST_GAIN = 100000"),
    "no tables": ("tables.c", "LEAST_GAIN = 16", "LEAST_GAIN = 100000"),
    "no padding": ("padding.c", "if (plan->program->speculates_on) hoist", "if (false) hoist"),
    "no contractions": ("contractions.c", "MOST_LOADS = 32", "MOST_LOADS = 0"),
    "no reordering": ("order.c", "moves < FURTHEST_BACK", "moves < 0"),
    "no unrolled reductions": ("fusion.c", "MAX_UNROLLED_NODES = 1000", "MAX_UNROLLED_NODES = 0"),
    "no unrolled stores": ("maps.c", "MAX_UNROLLED_STORES = 24", "MAX_UNROLLED_STORES = 0"),
    "no hoisting": ("hoist.c", "if (!(node->traits & HAS_LOOP)) return node;", "return node;"),
    "no snapshots": ("snapshot.c", "if (!hazards.count) return;", "return;"),
    "no merging": ("merge.c", "first >= last - FURTHEST_BACK", "first >= last"),
    "only neighbours merge": ("merge.c", "first >= last - FURTHEST_BACK", "first >= last - 1"),
    "no epilogues": ("join.c", "if (fits_epilogue(earlier, later))", "if (false)"),
    "no pruning": ("prune.c", "map_get(live, buffer->operand)", "true"),
    "no fused rows": ("rows.c", "MAX_PHASES = 6", "MAX_PHASES = 0"),
    "no mixed order": ("mixed_order.c", "LARGEST_COLUMN_STATE = 32", "LARGEST_COLUMN_STATE = 0"),
    "no chains": ("chains.c", "MOST_AXES = 3", "MOST_AXES = 0"),
    "no chains on a GPU": ("gpu_chains.c", "if (!root) return;", "return;"),
    "every edge wraps": ("periodic.c", "!pass.edge ||", "true ||"),
    "every gather is near": ("reach.c", "reach->bounded = place;", "(void)0;"),
    "no split": ("split.c", "&& only_stores(step->stage)", "&& false"),
    "scratch is never shared": ("memory.c", "lifetime->last = step;", "lifetime->last = 1000;"),
    "no interior": ("interior.c", "if (!halo.count)", "if (true)"),
    "the widest halo": ("interior.c", "int width = 0;", "int width = widest->integer;"),
    "no strips": ("strips.c", "MAX_ROUNDS = 16", "MAX_ROUNDS = 0"),
    "no 32-bit indices": ("index32.c", "version_kernels(plan, with_index32);", ""),
    "only gathers": ("accesses.c", "chooser->budget > 0", "false"),
    "the GPU gets every interior": ("devices.c", "has_epilogue(fallback->stage)", "false"),
}


def build_mutant(
    compiler: str, objects: tuple[str, ...], mutation: tuple[str, str, str], folder: Path
) -> Path:
    name, old, new = mutation
    source = (ROOT / "gen/schedule" / name).read_text()
    if source.count(old) != 1:
        sys.exit(f"'{old}' is not in {name} exactly once; update the mutation")
    (folder / name).write_text(source.replace(old, new))
    others = [path for path in objects if not path.endswith(f"/schedule/{name}.o")]
    includes = [f"-I{ROOT / include}" for include in ("gen", "platform/include", "runtime/include")]
    inputs = [*includes, str(folder / name), *others, "-pthread", "-lm"]
    subprocess.run([compiler, "-w", "-s", *inputs, "-o", folder / "kgen"], check=True)
    return folder / "kgen"


def first_difference(kgen: Path) -> str | None:
    specs = sorted(HERE.glob("specs/*.kspec"))
    return next((line for spec in specs for line in differences(kgen, spec)), None)


def main(compiler: str, *objects: str) -> None:
    survivors = []
    with tempfile.TemporaryDirectory() as folder:
        unchanged = build_mutant(
            compiler, objects, ("rows.c", "MAX_PHASES = 6", "MAX_PHASES = 6"), Path(folder)
        )
        if difference := first_difference(unchanged):
            sys.exit(f"a plan differs with no mutation: {difference}")
        for title, mutation in MUTATIONS.items():
            if difference := first_difference(build_mutant(compiler, objects, mutation, Path(folder))):
                print(f"{title}: caught by {difference.splitlines()[0]}")
            else:
                survivors.append(f"{title}: SURVIVED")
    sys.exit("\n".join(survivors) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
