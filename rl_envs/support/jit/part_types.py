"""Teaches Numba the kinds of argument that a kernel takes, and above all parts with their methods."""

from __future__ import annotations

import hashlib
from types import FunctionType
from typing import Any, ClassVar

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, intrinsic, lower_cast, models, register_model, unbox

from rl_envs.support.jit.intrinsics import RangeType
from rl_envs.support.jit.parts import LONGEST_UNROLLED, Part, Variable, attributes_of
from rl_envs.support.jit.streams import Stream


def type_of(value: Any) -> Any:
    """The Numba type of what `parts.freeze` makes of `value`."""
    if isinstance(value, Part):
        members = tuple((name, type_of(member)) for name, member in attributes_of(value).items())
        return PartType(type(value), members)
    if isinstance(value, np.random.Generator):
        return PartType(Stream, tuple((name, types.uintp) for name in Stream.ADDRESSES))
    if isinstance(value, range):
        return RangeType(len(value) if len(value) <= LONGEST_UNROLLED else None)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([type_of(item) for item in value], type(value))
    return numba.typeof(np.asarray(value) if isinstance(value, memoryview) else value)


class PartType(types.Type):
    """A struct of a part's attributes. With `after`, it is what `super()` gives in that class."""

    program: ClassVar[Any]  # the one being compiled, which makes the methods

    def __init__(self, part: type, members: tuple[tuple[str, Any], ...], after: type | None = None) -> None:
        self.part, self.members, self.after = part, members, after
        # Numba writes a type's name into every symbol, so a short name compiles faster.
        super().__init__(f"{part.__name__}_{hashlib.sha256(repr(self.key).encode()).hexdigest()[:6]}")

    @property
    def key(self) -> Any:
        return self.part, self.members, self.after

    def member(self, name: str) -> Any:
        """The type of an attribute that is data, or None."""
        return None if self.after else dict(self.members).get(name)

    def is_variable(self, name: str) -> bool:
        return isinstance(getattr(self.part, name, None), Variable)

    def function(self, name: str) -> tuple[Any, Any]:
        """A method or property as its class holds it, and the type that its `self` has."""
        bases = self.part.__mro__
        found = self.program.find_in(bases[bases.index(self.after) + 1 :] if self.after else bases, name)
        return found, PartType(self.part, self.members)


@register_model(PartType)
class _PartModel(models.StructModel):
    def __init__(self, manager: Any, kind: PartType) -> None:
        super().__init__(manager, kind, [(f"m_{name}", member) for name, member in kind.members])


@unbox(PartType)
def _unbox_part(kind: PartType, frozen: Any, c: Any) -> Any:
    """`frozen` is a list that starts with the members. The first call adds the bytes of their struct to it.

    Later calls just read those, since to unbox every array again would take longer than a learning step.
    """
    builder, python, layout = c.builder, c.pyapi, c.context.get_value_type(kind)
    struct, failed = (
        cgutils.alloca_once(builder, layout),
        cgutils.alloca_once_value(builder, cgutils.false_bit),
    )
    size = python.py_ssize_t(c.context.get_abi_sizeof(layout))
    is_new = builder.icmp_signed("==", python.list_size(frozen), python.py_ssize_t(1))
    with builder.if_else(is_new) as (at_first, later):
        with at_first:
            as_tuple = types.Tuple([member for _, member in kind.members])
            members = c.unbox(as_tuple, python.list_getitem(frozen, 0))
            builder.store(members.value, builder.bitcast(struct, members.value.type.as_pointer()))
            builder.store(members.is_error, failed)
            with builder.if_then(builder.not_(members.is_error)):
                kept = python.bytes_from_string_and_size(builder.bitcast(struct, cgutils.voidptr_t), size)
                python.list_append(frozen, kept)
                python.decref(kept)
        with later:
            cgutils.raw_memcpy(
                builder, struct, python.bytes_as_string(python.list_getitem(frozen, 1)), size, 1
            )
    return NativeValue(builder.load(struct), builder.load(failed))


@lower_cast(PartType, PartType)
def _cast_from_super(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return value


class _Method(types.BoundFunction):
    """`part.name`: calling it calls the compiled function with the part first."""

    def __init__(self, this: PartType, dispatcher: Any) -> None:
        self.this: Any = this
        self.function: Any = types.Dispatcher(dispatcher)
        types.Callable.__init__(self, f"{this.part.__name__}.{dispatcher.__name__}")

    @property
    def key(self) -> Any:
        return self.this, self.function

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        keywords = {name: types.unliteral(kind) for name, kind in dict(keywords).items()}
        arguments = (self.this, *map(types.unliteral, args))
        return self.function.get_call_type(context, arguments, keywords).as_method()

    def get_impl_key(self, call: Any) -> Any:
        return self.function.get_impl_key(call)

    def unify(self, context: Any, other: Any) -> None:
        return None

    def get_call_signatures(self) -> Any:
        return [], True


@register_model(_Method)
def _method_model(manager: Any, kind: _Method) -> Any:
    return _PartModel(manager, kind.this)


@infer_getattr
class _Attributes(AttributeTemplate):
    key = PartType

    def generic_resolve(self, kind: PartType, name: str) -> Any:  # type: ignore[override]
        if member := kind.member(name):
            return member.dtype if kind.is_variable(name) else member
        found, receiver = kind.function(name)
        if isinstance(found, FunctionType):
            return _Method(receiver, kind.program.twin(found))
        if isinstance(found, staticmethod):
            return types.Dispatcher(kind.program.twin(found.__func__))
        if isinstance(found, property):
            getter = _Method(receiver, kind.program.twin(found.fget))
            return getter.get_call_type(self.context, (), {}).return_type
        return None


@lower_getattr_generic(PartType)
def _get(context: Any, builder: Any, kind: PartType, part: Any, name: str) -> Any:
    if member := kind.member(name):
        value = context.data_model_manager[kind].get(builder, part, f"m_{name}")
        if kind.is_variable(name):
            return context.unpack_value(builder, member.dtype, _data(context, builder, member, value))
        return impl_ret_borrowed(context, builder, member, value)
    found, receiver = kind.function(name)
    if isinstance(found, staticmethod):
        return context.get_dummy_value()
    getter = _Method(receiver, kind.program.twin(found.fget))
    return context.get_function(getter, getter.get_call_type(context.typing_context, (), {}))(builder, [part])


@lower_setattr_generic(PartType)
def _set(context: Any, builder: Any, call: Any, args: Any, name: str) -> None:
    kind = call.args[0]
    if not kind.is_variable(name):
        raise numba.TypingError(f"it rebinds {name}, which is not declared with variable()")
    member, cell = kind.member(name), context.data_model_manager[kind].get(builder, args[0], f"m_{name}")
    context.pack_value(builder, member.dtype, args[1], _data(context, builder, member, cell))


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.data_model_manager[kind].get(builder, array, "data")


@intrinsic
def super_of(typing_context: Any, owner: Any, part: PartType) -> Any:
    """`super(owner, part)`. Compiled code knows a class as the module that `compiling` puts in its place."""
    parent = PartType(part.part, part.members, owner.pymod.stands_for)

    def build(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return impl_ret_borrowed(context, builder, parent, args[1])

    return parent(owner, part), build
