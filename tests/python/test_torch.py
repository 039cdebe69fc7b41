"""What PyTorch does around a call: autograd, tracers, transforms, subclasses and storages."""

import unittest
import warnings
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import corners
from support import DEVICE

torch: Any = import_module("torch") if find_spec("torch") else None
needs_torch = unittest.skipUnless(torch, "PyTorch is not installed")
STALE = "modified by an inplace operation"


def tensor(*numbers: float) -> Any:
    return torch.tensor(numbers, dtype=torch.float32, device=DEVICE)


def make_fx(function: Callable[..., Any], **options: Any) -> Any:
    return import_module("torch.fx.experimental.proxy_tensor").make_fx(function, **options)


def negate(x: Any) -> Any:
    return corners.kgen_(x)


def negate_in_place(x: Any) -> Any:
    return corners.kgen_(x, out=x)


@needs_torch
class Writes(unittest.TestCase):
    def loss_that_saves(self, x: Any) -> Any:
        self.weights = torch.ones_like(x, requires_grad=True)
        return (self.weights * x).sum()

    def test_backward_raises_after_any_kind_of_write(self) -> None:
        writes: dict[str, Callable[[Any], object]] = {
            "out": negate_in_place,
            "inout": lambda x: corners.amplify(x, (2, 0)),
            "in a tuple": lambda x: corners.pair(A="i32", out=(None, x[1])),
            "a view": lambda x: negate_in_place(x[::2]),
            "detached": lambda x: negate_in_place(x.detach()),
            "counted": lambda x: corners.positive(tensor(5, -5, 6), out=x),
            "from a kgen.Array": lambda x: corners.kgen_(corners.kgen.Array(x), out=x),
            "in inference mode": torch.inference_mode()(negate_in_place),
        }
        for name, write in writes.items():
            with self.subTest(name):
                x = tensor(1, 2, 3)
                loss = self.loss_that_saves(x)
                write(x)
                with self.assertRaisesRegex(RuntimeError, STALE):
                    loss.backward()

    def test_a_step_on_a_parameter_counts(self) -> None:
        weights = torch.nn.Parameter(tensor(1, 2))
        loss = (weights * weights).sum()
        with torch.no_grad():
            corners.amplify(weights, (2, 0))
        with self.assertRaisesRegex(RuntimeError, STALE):
            loss.backward()

    def test_a_call_that_meets_a_bad_index_has_written(self) -> None:
        x = tensor(1)
        loss = self.loss_that_saves(x)
        with self.assertRaises(IndexError):
            corners.take(tensor(5), torch.tensor([1], device=DEVICE), out=x)
            corners.kgen.synchronize(DEVICE)
        with self.assertRaisesRegex(RuntimeError, STALE):
            loss.backward()

    def test_reading_and_refused_calls_do_not_count(self) -> None:
        x = tensor(1, 2, 3)
        loss = self.loss_that_saves(x)
        corners.kgen_(x, out=tensor(0, 0, 0))
        corners.ramp(3, 1, dtype="f32", like=x)
        with self.assertRaisesRegex(ValueError, "shape"):
            corners.kgen_(tensor(1, 2), out=x)
        loss.backward()
        assert self.weights.grad.tolist() == [1, 2, 3]

    def test_inference_tensors_have_no_version_to_raise(self) -> None:
        with torch.inference_mode():
            assert negate_in_place(tensor(1, 2)).tolist() == [-1, -2]


@needs_torch
class Tracers(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(warnings.catch_warnings(action="ignore"))
        self.tracers: dict[str, Callable[[Any], Any]] = {
            "jit": lambda function: torch.jit.trace(function, tensor(1, 2), check_trace=False),
            "make_fx": lambda function: make_fx(function)(tensor(1, 2)),
            "before dispatch": lambda function: make_fx(function, pre_dispatch=True)(tensor(1, 2)),
            "fake": lambda function: make_fx(function, tracing_mode="fake")(tensor(1, 2)),
            "symbolic": lambda function: make_fx(function, tracing_mode="symbolic")(tensor(1, 2)),
            "export": self.export,
        }

    def export(self, function: Callable[[Any], Any]) -> Any:
        module = type("Module", (torch.nn.Module,), {"forward": lambda _, x: function(x)})()
        return torch.export.export(module, (tensor(1, 2),), strict=False).module()

    def test_no_tracer_leaves_a_call_out_of_its_graph(self) -> None:
        constant, kept = tensor(1, 2), [corners.positive(tensor(1, 2), keep_count=True)]
        self.addCleanup(kept.clear)  # PyTorch keeps the functions that it has traced
        functions: dict[str, Callable[[Any], Any]] = {
            "a result": negate,
            "out": negate_in_place,
            "a constant": lambda x: x + negate(constant),
            "a value": lambda x: x + float(corners.lambda_(0, x[0], 1)),
            "a copy": lambda x: torch.from_dlpack(corners.kgen.Array(x)),
            "a kept count": lambda x: x + corners.total(kept[0]),
        }
        for tracer, trace in self.tracers.items():
            for name, function in functions.items():
                with (
                    self.subTest(tracer=tracer, function=name),
                    self.assertRaisesRegex((RuntimeError, TypeError), "inside a torch.library.custom_op"),
                ):
                    trace(function)

    def test_a_custom_op_is_traced(self) -> None:
        op = torch.library.custom_op(
            "corners::negate", negate, mutates_args=(), schema="(Tensor x) -> Tensor"
        )
        op.register_fake(torch.empty_like)

        def function(x: Any) -> Any:
            return op(x)

        for tracer, trace in self.tracers.items():
            with self.subTest(tracer):
                assert trace(function)(tensor(3, 4)).tolist() == [-3, -4]

    def test_compile_makes_the_call_between_its_graphs(self) -> None:
        compiled = torch.compile(lambda x: negate(x + 1) * 2, backend="aot_eager")
        assert [compiled(tensor(x)).item() for x in (1, 2)] == [-4, -6]

    def test_modes_that_do_not_trace_are_fine(self) -> None:
        for mode in (
            torch.device(DEVICE),
            import_module("torch.utils.flop_counter").FlopCounterMode(display=False),
        ):
            with mode:
                assert negate(tensor(1, 2)).tolist() == [-1, -2]


@needs_torch
class Transforms(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def test_torch_func_is_refused(self) -> None:
        x, func = tensor(1, 2), torch.func
        calls: list[Callable[[], object]] = [
            lambda: func.vmap(negate)(x),
            lambda: func.grad(corners.total)(x),
            lambda: func.jvp(negate, (x,), (x,)),
            lambda: func.functionalize(negate)(x),
            lambda: func.functionalize(lambda x: negate(x[1:]))(x),
        ]
        for call in calls:
            with self.assertRaisesRegex(TypeError, "x belongs to a torch.func transform"):
                call()

    def test_a_tangent_is_never_dropped(self) -> None:
        forward_ad, x = torch.autograd.forward_ad, tensor(1, 2)
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(tensor(1, 2), tensor(1, 1))
            calls: list[Callable[[], object]] = [
                lambda: negate(dual),
                lambda: torch.no_grad()(negate)(dual),
                lambda: corners.kgen_(x, out=dual),
                lambda: corners.lambda_(x, dual[0], 1),
            ]
            for call in calls:
                with self.assertRaisesRegex(ValueError, "is a dual tensor"):
                    call()
            assert negate(x).tolist() == negate(dual.detach()).tolist() == [-1, -2]

    def test_an_autograd_function_supplies_both_derivatives(self) -> None:
        rule = staticmethod(lambda _, x: negate(x.detach()))
        function: Any = type(
            "Negate", (torch.autograd.Function,), dict.fromkeys(["forward", "backward", "jvp"], rule)
        )
        x, forward_ad = tensor(1, 2).requires_grad_(), torch.autograd.forward_ad
        function.apply(x).sum().backward()
        assert x.grad.tolist() == [-1, -1]
        with forward_ad.dual_level():
            y = function.apply(forward_ad.make_dual(tensor(1, 2), tensor(3, 4)))
            assert forward_ad.unpack_dual(y).tangent.tolist() == [-3, -4]


@needs_torch
class Memory(unittest.TestCase):
    def test_only_subclasses_that_dispatch_are_refused(self) -> None:
        plain = type("Plain", (torch.Tensor,), {})
        assert negate(tensor(1, 2).as_subclass(plain)).tolist() == [-1, -2]
        scaled = type(
            "Scaled", (torch.Tensor,), {"__torch_dispatch__": classmethod(lambda *_: NotImplemented)}
        )
        for x in (
            torch.Tensor._make_subclass(scaled, tensor(1, 2)),
            torch.Tensor._make_wrapper_subclass(scaled, (2,), (1,), 4),
        ):
            with self.assertRaisesRegex(TypeError, "x is of type Scaled, but must be a plain tensor"):
                negate(x)

    def test_a_storage_must_hold_its_tensor(self) -> None:
        for size in 0, 8, 15:
            whole = tensor(1, 2, 3, 4)
            views = whole, whole[2:], whole[1::2], whole[3]
            whole.untyped_storage().resize_(size)
            for view in views:
                with self.assertRaisesRegex(ValueError, f"x needs 16 bytes of storage, but has {size}"):
                    negate(view)
            with self.assertRaisesRegex(ValueError, "y needs 16 bytes"):
                corners.kgen_(tensor(1, 2), out=views[1])

    def test_a_tensor_of_zeros_that_has_no_memory(self) -> None:
        with self.assertRaisesRegex(ValueError, "x needs 16 bytes of storage, but has 0"):
            negate(torch._efficientzerotensor(4, device=DEVICE)[2:])

    def test_empty_and_expanded_tensors_need_little(self) -> None:
        assert negate(tensor(1, 2)[2:]).tolist() == []
        assert negate(tensor(1).expand(3)).tolist() == [-1, -1, -1]
