"""Block pointers, as a base, shape, strides and offsets that expand at each load and store."""

from collections.abc import Callable
from typing import Any

import triton.language as tl
from triton.language import core
from triton.language import semantic as semantics

from triton_graft.language import CompositeType

from .. import _catalog, _report, _restore
from .._frontend import Tile, builtin, indices, items, unwrap

_PADDING = {"": 0, None: 0, "zero": 0, "nan": float("nan")}


def _refuse(**arguments: Any) -> None:
    for name, value in arguments.items():
        if unwrap(value) is not None:
            raise ValueError(f"a block pointer takes boundary_check, not {name}")


def _pointer_type(element: Any, block_shape: tuple[int, ...]) -> Any:
    return tl.pointer_type(tl.block_type(element, list(block_shape)))


class _BlockPointerType(CompositeType):
    """Carries the parts, and answers a kernel's questions as the pointer type would."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(
            _pointer_type(self.attributes["element"], self.attributes["block_shape"]), name
        )

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) or bool(self.scalar == other)

    __hash__ = CompositeType.__hash__


class BlockPointer(Tile):
    """To a kernel it is a scalar that points to a block, as it was up to Triton 3.6."""

    type_class = _BlockPointerType
    shape = tl.tuple([])
    numel = tl.constexpr(1)

    @property
    def dtype(self) -> Any:
        return _pointer_type(self.element, self.block_shape)

    def _field(self, number: int) -> list[Any]:
        rank = len(self.block_shape)
        return self.parts[1 + number * rank : 1 + (number + 1) * rank]

    def _expand(self, boundary_check: Any, semantic: Any) -> tuple[Any, Any]:
        """The tile's pointers and mask."""
        rank = len(self.block_shape)
        # As in Triton, `(0)` without its comma checks nothing.
        given = unwrap(boundary_check)
        checked = [] if given is None or isinstance(given, int) and not given else items(given)
        if not all(isinstance(it, int) and 0 <= it < rank for it in checked):
            raise ValueError(f"boundary_check must name dimensions below {rank}, not {checked}")
        pointers, mask = self.parts[0], None
        for dim, (size, stride, offset) in enumerate(zip(*map(self._field, range(3)), strict=True)):
            index = semantic.cast(semantic.arange(0, self.block_shape[dim]), tl.int64)
            index = semantic.add(offset, index, False)
            for axis in range(rank):
                if axis != dim:
                    index = semantic.expand_dims(index, axis)
            pointers = semantic.add(pointers, semantic.mul(index, stride, False), False)
            if dim in checked:
                inside = semantic.and_(
                    semantic.greater_equal(index, 0), semantic.less_than(index, size)
                )
                mask = inside if mask is None else semantic.and_(mask, inside)
        return pointers, mask

    @builtin
    def advance(self, offsets: Any, _semantic: Any) -> "BlockPointer":
        steps, rank = indices(offsets, "offsets", _semantic), len(self.block_shape)
        if len(steps) != rank:
            raise ValueError(f"advance needs {rank} offsets, not {len(steps)}")
        moved = [_semantic.add(*pair, False) for pair in zip(self._field(2), steps, strict=True)]
        return BlockPointer(self.parts[:-rank] + moved, self.block_shape, self.element)

    @builtin
    def load(
        self,
        mask: Any = None,
        other: Any = None,
        boundary_check: Any = (),
        padding_option: Any = "",
        *,
        _semantic: Any,
        **hints: Any,
    ) -> Any:
        _refuse(mask=mask, other=other)
        padding = unwrap(padding_option)
        if padding not in _PADDING:
            raise ValueError(f'padding_option must be "", "zero" or "nan", not {padding!r}')
        if padding == "nan" and not self.element.is_floating():
            raise ValueError(f'padding_option "nan" needs floats, not {self.element}')
        pointers, mask = self._expand(boundary_check, _semantic)
        # Unspecified padding is zero on a GPU, and kernels rely on it. Only floats cast to fp8.
        other = float(_PADDING[padding]) if self.element.is_floating() else 0
        other_if_masked = None if mask is None else other
        return core.load(pointers, mask, other_if_masked, **hints, _semantic=_semantic)

    @builtin
    def store(
        self,
        value: Any,
        mask: Any = None,
        boundary_check: Any = (),
        *,
        _semantic: Any,
        **hints: Any,
    ) -> Any:
        _refuse(mask=mask)
        value = _semantic.to_tensor(value)
        shape = tuple(items(value.shape))
        if shape and shape != self.block_shape:
            raise ValueError(f"cannot store a {shape} value in a {self.block_shape} block")
        pointers, mask = self._expand(boundary_check, _semantic)
        return core.store(pointers, value, mask, **hints, _semantic=_semantic)


def block_pointer(
    base: Any, shape: Any, strides: Any, offsets: Any, block_shape: Any, semantic: Any
) -> Any:
    if not isinstance(base, tl.tensor) or not base.type.is_ptr():
        raise TypeError("the base of a block pointer must be a scalar pointer")
    block = tuple(items(block_shape))
    if not block or not all(isinstance(it, int) for it in block):
        raise TypeError("block_shape must hold one or more constexpr integers")
    if base.dtype.element_ty == tl.int1:  # A block of booleans was a block of bytes.
        base = semantic.cast(base, tl.pointer_type(tl.int8, const=base.dtype.is_const()))
    parts = [base]
    for what, values in (("shape", shape), ("strides", strides), ("offsets", offsets)):
        field = indices(values, what, semantic)
        if len(field) != len(block):
            raise ValueError(f"{what} has {len(field)} entries, but block_shape has {len(block)}")
        parts += field
    return BlockPointer(parts, block, base.dtype.element_ty)


@builtin
def make_block_ptr(
    base: Any, shape: Any, strides: Any, offsets: Any, block_shape: Any, order: Any, _semantic: Any
) -> Any:
    _report.warn("tl.make_block_ptr", _catalog.BLOCK_POINTER)
    if sorted(items(order)) != list(range(len(items(block_shape)))):
        raise ValueError(f"order must be a permutation of the dimensions, not {items(order)}")
    return block_pointer(base, shape, strides, offsets, block_shape, _semantic)


@builtin
def advance(base: Any, offsets: Any, _semantic: Any) -> Any:
    if not isinstance(base, BlockPointer):
        raise TypeError("tl.advance needs a block pointer from tl.make_block_ptr")
    return base.advance(offsets, _semantic=_semantic)


def _access(method: str, *parameters: str) -> Callable[..., Any]:
    """Gives tl.load or tl.store back its old positional `parameters`."""

    def access(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        if len(args) > len(parameters) or kwargs.keys() & parameters[: len(args)]:
            return original(*args, **kwargs)  # Let Triton name the mistake.
        kwargs.update(zip(parameters, args, strict=False))
        if not isinstance(kwargs.get("pointer"), BlockPointer):
            for name in ("boundary_check", "padding_option"):
                if unwrap(kwargs.pop(name, None)):
                    raise ValueError(f"{name} needs a block pointer; use mask and other instead")
            return original(**kwargs)
        return getattr(kwargs.pop("pointer"), method)(**kwargs)

    return access


def _with_element_type(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Kernels for Triton 3.8 use `block.dtype.element_ty` where a scalar type is due."""
    return original(*(it.scalar if isinstance(it, tl.block_type) else it for it in args), **kwargs)


def replace(patch: Any) -> None:
    """Installs these block pointers, even over a release's own, so that the two can be compared."""
    hints = ("cache_modifier", "eviction_policy")
    load = _access(
        "load", "pointer", "mask", "other", "boundary_check", "padding_option", *hints, "volatile"
    )
    store = _access("store", "pointer", "value", "mask", "boundary_check", *hints)
    for module in (tl, core):
        patch.wrap(module, "load", load)
        patch.wrap(module, "store", store)
        for function in (make_block_ptr, advance):
            if function.__name__ in vars(module):
                patch.attribute(module, function.__name__, function)
    for method in ("full", "cast", "bitcast"):
        patch.wrap(semantics.TritonSemantic, method, _with_element_type)
    _restore.language_names(patch, make_block_ptr=make_block_ptr, advance=advance)


def install(patch: Any) -> None:
    if "advance" not in vars(tl):
        replace(patch)
