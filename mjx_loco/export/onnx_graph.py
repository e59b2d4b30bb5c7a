"""Translates a traced JAX function into an ONNX graph, so that the export runs the very code that trained."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
import onnx
from jax.extend.core import Var
from onnx import helper, numpy_helper

from mjx_loco.errors import UserError, one_line

OPSET = 15  # the newest that the onnxruntime for a Go1's Jetson reads
_SAME = {
    "abs": "Abs", "add": "Add", "cos": "Cos", "div": "Div", "exp": "Exp", "floor": "Floor", "gt": "Greater",
    "logistic": "Sigmoid", "lt": "Less", "max": "Max", "min": "Min", "mul": "Mul", "neg": "Neg", "sin": "Sin",
    "sqrt": "Sqrt", "sub": "Sub", "tanh": "Tanh", "stop_gradient": "Identity", "copy": "Identity",
    "le": "LessOrEqual", "ge": "GreaterOrEqual", "eq": "Equal", "and": "And", "or": "Or", "not": "Not", "log": "Log",
    "sign": "Sign", "erf": "Erf", "pow": "Pow",
}  # fmt: skip

Value = str | np.ndarray  # a tensor's name in the graph, or a constant


class _Graph:
    def __init__(self, batched_input: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._batch = self.node("Shape", batched_input, end=1)

    def name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [self.name(value) for value in inputs]
        own = f"{kind}{len(self.nodes)}"
        # onnxruntime 1.19, the last for Python 3.8, cannot fuse nodes that have no name.
        self.nodes.append(helper.make_node(kind, names, [own], own, **attributes))
        return own

    def reshape(self, x: Value, shape: Sequence[Any]) -> str:
        return self.node("Reshape", x, _ints([n if isinstance(n, int) else -1 for n in shape]))

    def cut(self, x: Value, axis: int, start: int, end: int) -> str:
        return self.node("Slice", x, _ints([start]), _ints([end]), _ints([axis]))

    def run(self, jaxpr: Any, constants: Sequence[Any], inputs: Sequence[Value]) -> list[Value]:
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(np.asarray, constants), *inputs], strict=True))

        def read(atom: Any) -> Value:
            return values[atom] if isinstance(atom, Var) else np.asarray(atom.val, atom.aval.dtype)

        for equation in jaxpr.eqns:
            values.update(zip(equation.outvars, self.translate(equation, [*map(read, equation.invars)]), strict=True))
        return [*map(read, jaxpr.outvars)]

    def translate(self, equation: Any, xs: list[Value]) -> Sequence[Value]:
        kind, p = equation.primitive.name, equation.params
        if all(0 in out.aval.shape for out in equation.outvars):
            return [np.zeros(0)] * len(equation.outvars)  # only ever concatenated, which leaves them out
        if inner := p.get("jaxpr") or p.get("call_jaxpr"):
            return self.run(inner.jaxpr, inner.consts, xs)
        shape, dtype = equation.outvars[0].aval.shape, equation.outvars[0].aval.dtype
        if not any(isinstance(x, str) for x in xs) and all(isinstance(n, int) for n in shape):
            folded = equation.primitive.bind(*xs, **p)
            return [np.asarray(x) for x in (folded if equation.primitive.multiple_results else [folded])]
        if kind in ("split", "unstack"):
            ends = np.cumsum(p["sizes"] if kind == "split" else [1] * len(equation.outvars))
            parts = [self.cut(xs[0], p["axis"], start, end) for start, end in zip([0, *ends], ends, strict=False)]
            return parts if kind == "split" else [self.reshape(part, shape) for part in parts]
        return [self.single(kind, p, xs, [x.aval.shape for x in equation.invars], shape, dtype)]

    def single(self, kind: str, p: dict[str, Any], xs: list[Value], shapes: list[Any], shape: Any, dtype: Any) -> Value:
        x = xs[0]
        match kind:
            case _ if kind in _SAME:
                return self.node(_SAME[kind], *xs)
            case "integer_pow":
                return self.node("Pow", x, np.float32(p["y"]))
            case "square":
                return self.node("Mul", x, x)
            case "rsqrt":
                return self.node("Reciprocal", self.node("Sqrt", x))
            case "ne":
                return self.node("Not", self.node("Equal", *xs))
            case "reduce_min" | "reduce_max":
                return self.node(kind.title().replace("_", ""), x, axes=p["axes"], keepdims=0)
            case "gather" if (picked := self.picked(p, xs, shapes)) is not None:
                return self.reshape(picked, shape)
            case "select_n":
                return self.node("Where", x, xs[2], xs[1])
            case "convert_element_type":
                return self.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))
            case "reshape" | "squeeze":
                return self.reshape(x, shape)
            case "transpose":
                return self.node("Transpose", x, perm=p["permutation"])
            case "concatenate":
                return self.node(
                    "Concat", *(x for x, s in zip(xs, shapes, strict=True) if 0 not in s), axis=p["dimension"]
                )
            case "stack":
                return self.node("Concat", *(self.node("Unsqueeze", x, _ints([p["axis"]])) for x in xs), axis=p["axis"])
            case "reduce_sum":
                return self.node("ReduceSum", x, _ints(p["axes"]), keepdims=0)
            case "slice" if not p["strides"] or set(p["strides"]) == {1}:
                for axis, (start, end) in enumerate(zip(p["start_indices"], p["limit_indices"], strict=True)):
                    x = x if shape[axis] == shapes[0][axis] else self.cut(x, axis, start, end)
                return x
            case "broadcast_in_dim":
                kept = dict(zip(p["broadcast_dimensions"], shapes[0], strict=True))
                aligned = tuple(kept.get(axis, 1) for axis in range(len(shape)))
                x = self.reshape(x, aligned)
                sizes = (_ints([n]) if isinstance(n, int) else self._batch for n in shape)
                return x if aligned == shape else self.node("Expand", x, self.node("Concat", *sizes, axis=0))
            case "dot_general" if (
                p["dimension_numbers"] == (((len(shapes[0]) - 1,), (0,)), ((), ())) and len(shapes[1]) == 2
            ):
                return self.node("MatMul", *xs)
        raise UserError(f"The ONNX export has no rule for JAX's {kind} with {one_line(p, 200)}.")

    def picked(self, p: dict[str, Any], xs: list[Value], shapes: list[Any]) -> str | None:
        """Indexing of one axis by constants, as in `x[::3]`."""
        axes = p["dimension_numbers"].start_index_map
        whole = all(n == shapes[0][axis] or (axis,) == axes and n == 1 for axis, n in enumerate(p["slice_sizes"]))
        if isinstance(xs[1], str) or len(axes) != 1 or not whole:
            return None
        return self.node("Gather", xs[0], _ints(xs[1].ravel()), axis=axes[0])


def _ints(values: Any) -> np.ndarray:
    return np.array(values, np.int64)


def to_onnx(
    function: Callable[..., Sequence[jax.Array]], inputs: dict[str, int], outputs: Sequence[str]
) -> onnx.ModelProto:
    """`function` maps float32 vectors of the given sizes to vectors. The model takes a batch of each."""
    (batch,) = jax.export.symbolic_shape("batch")
    traced = jax.make_jaxpr(jax.vmap(function))(
        *(jax.ShapeDtypeStruct((batch, n), np.float32) for n in inputs.values())
    )
    graph = _Graph(next(iter(inputs)))
    for name, value in zip(outputs, graph.run(traced.jaxpr, traced.consts, list(inputs)), strict=True):
        graph.nodes.append(helper.make_node("Identity", [graph.name(value)], [name], name))

    def declared(sizes: dict[str, int]) -> list[onnx.ValueInfoProto]:
        return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", n]) for name, n in sizes.items()]

    results = {name: aval.shape[1] for name, aval in zip(outputs, traced.out_avals, strict=True)}
    proto = helper.make_graph(graph.nodes, "policy", declared(inputs), declared(results), graph.constants)
    return helper.make_model_gen_version(
        proto, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="mjx_loco"
    )
