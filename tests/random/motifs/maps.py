"""Maps: plain ones, updates of several arrays, and those that draw random numbers."""

from motifs.terms import Terms


class Maps(Terms):
    def map(self) -> None:
        x = self.source([0, 1, 1, 2, 2, 3] if self.batch else [1, 2, 2, 3])
        nest = self.over(x)
        wider = self.inside(nest, *self.shape(1)) if len(x.shape) < 2 and self.chance(0.4) else nest
        wider = self.permuted(wider) if self.chance(0.3) else wider
        self.result(wider, self.step(self.term(self.read(x, nest.indices), wider), wider))

    def function_of_bytes(self) -> None:
        """A costly one, which a table could hold."""
        shape, element = self.shape(self.pick([1, 2])), self.word("u8 u8 i8")
        x = self.declare(self.fresh("x"), element, shape, self.batch and self.chance(0.8))
        self.stored_as[x.name] = element
        self.arrays.append(x)
        nest = self.over(x)
        value = f"({self.read(x, nest.indices)} + {self.leaf(nest.only([], nest.batched))})"
        self.result(nest, self.term(self.dear(self.dear(value)), nest))

    def updates(self) -> None:
        """Several inouts, each made from the old or new values of the others, as in an optimiser's step."""
        x = self.source([0, 1, 1, 2] if self.batch else [1, 1, 2])
        states = [self.shaped(x.shape, x.batched, inout=True) for _ in range(self.pick([2, 2, 3]))]
        readable = [x, *states]
        for _ in range(self.random.randint(2, 5)):
            nest = self.over(x)
            at = list(nest.indices)
            if at and self.chance(0.15):
                at[-1] = self.pick([f"{x.shape[-1]} - 1 - {at[-1]}", f"max({at[-1]} - 1, 0)", "0"])
            value = (
                f"({self.read(self.pick(readable), at)} - {self.read(self.pick(readable), nest.indices)} * 2)"
            )
            value = self.term(self.pick([value, value, self.read(self.pick(readable), at)]), nest)
            if self.chance(0.35):
                readable.append(self.named(nest, value))
                continue
            target = self.pick(states)
            condition = f" if {self.condition(nest)}" if self.chance(0.15) else ""
            self.body.append(f"{target.at(nest.indices)} = {value}{condition};")
            self.note(target, value)
        self.stored(nest := self.over(x), self.read(readable[-1], nest.indices))

    def noise(self) -> None:
        """Random numbers whose counter steps evenly."""
        x = self.source([0, 1, 1, 2] if self.batch else [1, 2])
        nest, counter = self.over(x), "batch_index()" if x.batched else "0"
        order = self.permuted(nest) if self.chance(0.3) else nest
        for i, n in zip(order.indices, order.lengths, strict=True):
            counter = f"({counter}) * {n} + {i}"
        counter = f"({counter}) * {self.setting('stride', '1 2 4')}" if self.chance(0.25) else counter
        counter = f"{self.setting('shift', '1 4 6')} + {counter}" if self.chance(0.7) else counter
        self.parameters["seed"] = "seed: u64"
        seed = "seed + u64(batch_index())" if x.batched and self.chance(0.15) else "seed"
        t, item = self.word("f32 f32 f32 f64 bf16 f16"), self.read(x, nest.indices)
        draws = [f"uniform({t}, {seed}, u64({counter} + {k}))" for k in range(self.pick([1, 1, 1, 2]))]
        value = f"({' + '.join(draws)} >= 0.5 ? {item} : 0)"
        if self.real and self.chance(0.5):
            value = f"({item} + {self.number}({draws[0].replace('uniform', self.word('uniform normal'))}))"
        if nest.indices and self.chance(0.25):
            self.result(nest.without([len(x.shape) - 1]), self.reduced(value, nest.ranges(len(x.shape) - 1)))
        else:
            self.result(nest, self.term(value, nest))
