"""Building an ONNX graph by writing arithmetic, with NumPy's rules for types."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from shiftgauge.core.errors import InputError

# The first with operators for text. onnxruntime 1.20 opens these.
OPSETS = {"": 20, "ai.onnx.ml": 3}
_IR_VERSION = 9
_ROWS = "rows"


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph, whose first axis is the rows. Text has the type ``object``."""

    graph: "Graph"
    name: str
    dtype: np.dtype[Any]
    __array_ufunc__ = None  # So that an array on the left of an operator leaves the work to this class.

    def op(self, kind: str, *others: Any, dtype: Any = None, **attributes: Any) -> "Tensor":
        """An operator whose first input is this. Its result has this one's type, unless ``dtype`` is given."""
        return self.graph.node(kind, [self, *others], [dtype or self.dtype], **attributes)[0]

    def astype(self, dtype: Any) -> "Tensor":
        """The tensor cast to another type."""
        return self if self.dtype == dtype else self.op("Cast", dtype=dtype, to=_onnx_type(dtype))

    def take(self, indices: Any, axis: int = 1) -> "Tensor":
        """The entries at these indices, as in ``np.take``; columns by default."""
        return self.op("Gather", indices, axis=axis)

    def column(self) -> "Tensor":
        """A tensor of shape (rows,) as a column, of shape (rows, 1)."""
        return self.op("Unsqueeze", [1])

    def where(self, chosen: Any, otherwise: Any) -> "Tensor":
        """``np.where(self, chosen, otherwise)``."""
        both = self.graph.alike(chosen, otherwise)
        return self.op("Where", *both, dtype=both[0].dtype)

    def filled(self, value: float) -> "Tensor":
        """The tensor with ``value`` in place of NaN."""
        return self.op("IsNaN", dtype=bool).where(value, self)

    def at_least(self, floor: float | None) -> "Tensor":
        """``np.maximum(self, floor)``, if there is a floor."""
        return self if floor is None or floor == -np.inf else (self < floor).where(floor, self)

    def _pair(self, kind: str, other: Any, dtype: Any = None) -> "Tensor":
        left, right = self.graph.alike(self, other)
        return left.op(kind, right, dtype=dtype)

    def __add__(self, other: Any) -> "Tensor":
        return self._pair("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self._pair("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self._pair("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self._pair("Div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self._pair("MatMul", other)

    def __lt__(self, other: Any) -> "Tensor":
        return self._pair("Less", other, bool)

    def __gt__(self, other: Any) -> "Tensor":
        return self._pair("Greater", other, bool)

    def __and__(self, other: "Tensor") -> "Tensor":
        return self.op("And", other)

    def __or__(self, other: "Tensor") -> "Tensor":
        return self.op("Or", other)

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def __abs__(self) -> "Tensor":
        return self.op("Abs")

    __radd__, __rmul__ = __add__, __mul__


def joined(parts: Sequence[Tensor]) -> Tensor:
    """The tensors side by side, as in ``np.hstack``."""
    return parts[0] if len(parts) == 1 else parts[0].op("Concat", *parts[1:], axis=1)


def weighted(weights: Iterable[Any], parts: Iterable[Tensor]) -> Tensor:
    """A weighted sum. What has no weight stays out of the file."""
    pairs = [(float(weight), part) for weight, part in zip(weights, parts, strict=True)]
    kept = [(weight, part) for weight, part in pairs if weight] or pairs[:1]
    first, *rest = (part if weight == 1 else part * weight for weight, part in kept)
    return sum(rest, first)


class Graph:
    """An ONNX graph under construction.

    Equal constants are stored once, equal operators run once, and what no output needs is left out.
    """

    def __init__(self) -> None:
        self._inputs: dict[str, onnx.ValueInfoProto] = {}
        self._constants: dict[bytes, onnx.TensorProto] = {}
        self._nodes: dict[bytes, onnx.NodeProto] = {}
        self._count = 0

    @property
    def input_names(self) -> list[str]:
        """The names of the inputs declared so far."""
        return [declared.name for declared in self._inputs.values()]

    def input(self, name: str, dtype: Any, shape: Sequence[int | str], description: str) -> Tensor:
        """An input of shape (rows, *shape). Its name may be any that no other input has."""
        own = self._name()
        self._inputs[own] = _declared(name, dtype, shape, description)
        return Tensor(self, own, np.dtype(dtype))

    def constant(self, value: Any, dtype: Any = None) -> Tensor:
        """An array, a number or a text as a tensor."""
        array = np.asarray(value, dtype)
        array = array.astype(object) if array.dtype.kind == "U" else array
        stored = numpy_helper.from_array(array)
        stored = self._constants.setdefault(_digest(stored), stored)
        stored.name = stored.name or self._name()
        return Tensor(self, stored.name, array.dtype)

    def alike(self, *values: Any) -> list[Tensor]:
        """Tensors of the one type that NumPy would compute in. A Python number or a text does not affect that."""
        dtype = np.result_type(*(each.dtype for each in values if hasattr(each, "dtype")))
        return [each.astype(dtype) if isinstance(each, Tensor) else self.constant(each, dtype) for each in values]

    def node(self, kind: str, inputs: Sequence[Any], dtypes: Sequence[Any], **attributes: Any) -> list[Tensor]:
        """An operator's outputs, which have these types."""
        names = [(each if isinstance(each, Tensor) else self.constant(each)).name for each in inputs]
        node = helper.make_node(kind, names, [], **attributes)
        node = self._nodes.setdefault(_digest(node), node)
        if not node.output:
            node.output.extend(self._name() for _ in dtypes)
        return [Tensor(self, name, np.dtype(dtype)) for name, dtype in zip(node.output, dtypes, strict=True)]

    def inline(self, model: onnx.ModelProto, X: Tensor) -> Tensor:
        """The float32 output of another model, of the same opset, for ``X`` as its only input."""
        inner = model.graph
        names = {"": "", inner.input[0].name: X.name}
        names |= {each.name: self.constant(numpy_helper.to_array(each)).name for each in inner.initializer}
        for node in inner.node:
            if node.domain or any(each.HasField("g") for each in node.attribute):
                raise InputError(f"Cannot export an encoder with the operator {node.op_type}. Serve it with predict.")
            names |= {name: self._name() for name in node.output if name}
            own = helper.make_node(
                node.op_type, [names[name] for name in node.input], [names[name] for name in node.output]
            )
            own.attribute.extend(node.attribute)
            self._nodes[_digest(own)] = own
        return Tensor(self, names[inner.output[0].name], np.dtype(np.float32))

    def finished(self, outputs: Mapping[str, tuple[Tensor, Sequence[int], str]]) -> onnx.ModelProto:
        """The model with these outputs, each a tensor, one row's shape and a description. No input may share a name."""
        public = {own: declared.name for own, declared in self._inputs.items()}
        ends = [helper.make_node("Identity", [each[0].name], [self._name()]) for each in outputs.values()]
        public |= {node.output[0]: name for node, name in zip(ends, outputs, strict=True)}
        needed = set(public)
        nodes = []
        for node in reversed([*self._nodes.values(), *ends]):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        graph = helper.make_graph(
            nodes[::-1],
            "shiftgauge",
            list(self._inputs.values()),
            [
                _declared(name, tensor.dtype, shape, description)
                for name, (tensor, shape, description) in outputs.items()
            ],
            [each for each in self._constants.values() if each.name in needed],
        )
        prefix = "_"  # Of the inner names, so that none is a column's.
        while any(name.startswith(prefix) for name in public.values()):
            prefix += "_"
        for names in (each for node in graph.node for each in (node.input, node.output)):
            names[:] = [public.get(own, own and prefix + own) for own in names]
        for stored in graph.initializer:
            stored.name = prefix + stored.name
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="shiftgauge")

    def _name(self) -> str:
        self._count += 1
        return str(self._count)


def _digest(message: Any) -> bytes:
    return sha256(message.SerializeToString()).digest()


def _onnx_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(name: str, dtype: Any, shape: Sequence[int | str], description: str) -> onnx.ValueInfoProto:
    sides = [side if isinstance(side, str) else int(side) for side in shape]
    return helper.make_tensor_value_info(name, _onnx_type(dtype), [_ROWS, *sides], description)


def described(value: onnx.ValueInfoProto) -> dict[str, Any]:
    """An input or an output as plain data."""
    tensor = value.type.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    shape = [side.dim_param or side.dim_value for side in tensor.shape.dim]
    kind = "string" if dtype.kind == "O" else dtype.name
    return {"name": value.name, "type": kind, "shape": shape, "meaning": value.doc_string}
