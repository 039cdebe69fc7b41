"""Scatters: of whole rows, of structs, and several over one input beside its maps and reductions."""

from random_leaves import Shape
from sketches import Nest, Tensor

from motifs.terms import Terms


class Scatters(Terms):
    def scatter_target(self, shape: Shape, batched: bool) -> Tensor:
        if self.chance(0.5):
            return self.shaped(shape, batched, inout=True)
        target = self.new_output(shape, batched)
        self.body.append(f"{target.name} = {self.word('0 0 1')};")
        return target

    def combiner(self) -> str:
        return self.word("+= += += += -= max= min=" + " |= ^= &= *=" * (not self.real and self.chance(0.5)))

    def scatter(
        self, target: Tensor, place: str, operator: str, value: str, nest: Nest, tests: list[str]
    ) -> None:
        ranges = ", ".join([".."] * (nest.batched > target.batched) + [nest.ranges()] * bool(nest.indices))
        clauses = " for " * bool(ranges) + ranges + " if " * bool(tests) + " && ".join(tests)
        self.body.append(f"{place} {operator} {value}{clauses};")
        self.note(target, f"sum({value})" if operator in ("+=", "-=") else value)

    def scatter_rows(self) -> None:
        """The data picks a row for each index of the first axis, or for each batch element."""
        x = self.source([1, 2, 2, 2, 3])
        rows = self.pick([*self.lengths, *self.lengths, self.small[0], *["1"] * (x.batched == self.batch)])
        nest, leading = self.over(x), int(not (x.batched and self.chance(0.3)))
        operator = "=" if leading and self.chance(0.35) else self.combiner()
        batched = x.batched and bool(leading) and (operator == "=" or self.chance(0.5))
        keys = nest.only(range(leading))
        slot = self.position(rows, keys, "once" if operator == "=" else "below")
        shape, at = [rows], [slot]
        if self.chance(0.25):
            size = self.setting("groups", "2 4")
            shape, at = [f"({rows} / {size} + 1)", size], [f"{slot} / {size}", f"{slot} % {size}"]
        tests = [f"{slot} >= 0"] * (operator == "=" or self.chance(0.2))
        tests += [self.condition(keys)] if self.chance(0.2) else []
        if self.chance(0.3):
            counts = self.scatter_target(tuple(shape), batched)
            self.scatter(counts, counts.at(at), "+=", "1", keys, tests)
        if self.chance(0.25):
            target = self.scatter_target((*shape, *x.shape[leading:]), batched)
            self.scatter(target, target.at(at), operator, self.read(x, keys.indices), keys, tests)
            return
        shape += x.shape[leading:]
        at += nest.indices[leading:]
        if len(x.shape) > leading and self.chance(0.2):
            shape[-1], at[-1] = f"({shape[-1]} + 2)", f"{at[-1]} + {self.word('1 2')}"
        target, value = (
            self.scatter_target(tuple(shape), batched),
            self.term(self.read(x, nest.indices), nest),
        )
        if self.chance(0.2):
            other = self.shaped((rows, *x.shape[leading:]), False)
            value += f" * {self.read(other, (self.position(rows, keys), *nest.indices[leading:]))}"
        if target in self.inouts and self.chance(0.2):
            value += f" - {self.read(target, [self.pick([at[0], f'{at[0]} / 2']), *at[1:]])}"
        tests += [self.condition(nest)] if self.chance(0.1) else []
        self.scatter(target, target.at(at), operator, value, nest, tests)

    def records(self) -> None:
        """Structs are made from an array, and are stored in order or scattered, whole or by one field."""
        x, name, t = self.source([1]), self.fresh("Record"), self.number
        self.items.append(f"struct {name} {{ value: {t}, tag: u8, more: {t}[{self.word('1 2 5')}] }}")
        nest, rows = self.over(x), self.pick(self.lengths)
        item, other = self.read(x, nest.indices), self.term(self.leaf(nest), nest)
        record = f"{name}({item}, u8({nest.indices[0]}), {other})"
        if self.chance(0.3):
            target = self.new_output(x.shape, x.batched, name)
            self.body.append(f"{target.at(nest.indices)} = {record};")
        else:
            target = self.declare(self.fresh("z"), name, (rows,), x.batched, "inout ")
            slot = self.position(rows, nest, "once")
            field, value = self.pick([("", record), (".value", item), (".more", other), (".more", other)])
            self.body.append(f"{target.at([slot])}{field} = {value} for {nest.ranges()} if {slot} >= 0;")
        self.note(Tensor(target.name, target.shape, target.batched, ".value"), record)

    def bins_of(self, x: Tensor, nest: Nest, shape: Shape) -> list[str]:
        key = self.leaf(nest, exact=True) if x.name in self.loose else self.read(x, nest.indices)
        return [f"mod(i64({key} * 4), {n})" if self.chance(0.6) else self.position(n, nest) for n in shape]

    def histogram(self, x: Tensor, nest: Nest) -> None:
        """Each element may go to neighbouring bins too, as a particle does on a grid."""
        shape = tuple(
            self.word(f"{self.pick(self.lengths)} 4 16 256") for _ in range(self.pick([1, 1, 1, 2]))
        )
        at, operator = self.bins_of(x, nest, shape), self.combiner()
        target = self.scatter_target(shape, x.batched and bool(x.shape) and self.chance(0.5))
        for _ in range(self.pick([1, 1, 1, 2, 4])):
            value = "1" if self.chance(0.3) else self.term(self.read(x, nest.indices), nest)
            if target in self.inouts and self.chance(0.3):  # every read comes before every write
                value += f" + {self.read(target, [*at[:-1], f'max({at[-1]} - 1, 0)'])}"
            tests = [self.condition(nest)] if self.chance(0.25) else []
            self.scatter(target, target.at(at), operator, value, nest, tests)
            at[-1] = self.pick([f"min({at[-1]} + 1, {shape[-1]} - 1)", f"mod({at[-1]} + 1, {shape[-1]})"])
            operator = self.combiner() if self.chance(0.2) else operator

    def summary(self, x: Tensor, nest: Nest) -> None:
        whole_batch = x.batched and (not x.shape or self.chance(0.5))
        ranges = ", ".join([".."] * whole_batch + [nest.ranges()] * bool(x.shape))
        forms = [self.reduced(self.read(x, nest.indices), ranges)] * 2
        forms += [f"{self.number}(count({self.condition(nest)} for {ranges}))"]
        if len(x.shape) + whole_batch == 1:
            forms += [f"{self.number}(argmax({self.leaf(nest, exact=True)} for {ranges}))"]
        self.stored(Nest(x.batched and not whole_batch), self.pick(forms))

    def histograms(self) -> None:
        x = self.source([0, 1, 1, 2] if self.batch else [1, 1, 2])
        if not x.shape and not x.batched:
            x = self.shaped((), True)
        for _ in range(self.pick([2, 2, 3, 4])):
            nest = self.over(x)
            if self.chance(0.25):
                self.stored(nest, self.term(self.read(x, nest.indices), nest))
            elif self.chance(0.25):
                self.summary(x, nest)
            else:
                self.histogram(x, nest)
