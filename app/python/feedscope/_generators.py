"""Finds the random number generators that a dataset can reach, and reads and sets their states."""

import array
import collections
import contextlib
import ctypes
import functools
import os
import random
import struct
import sys
import types
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from ._origins import within_subsets

DEEPEST = 14
WIDEST = 64
TWISTER_WORDS = 624
# Within the 32-bit words of torch's state.
TORCH_TWISTER = slice(6, 6 + 2 * TWISTER_WORDS, 2)
PYTHONS_FOLDER = os.path.dirname(os.__file__)
_PLAIN = (str, int, float, bool, bytes, type(None), type, type(sys))
GETTERS = ("__getitem__", "__getitems__", "__iter__")

Reached = list[tuple[str, Any]]


class State(NamedTuple):
    words: bytes  # a Mersenne Twister's; empty for another generator
    numbers: tuple[int, ...]  # all the rest, and none negative


def _bits(value: float) -> int:
    return int.from_bytes(struct.pack(">d", value), "little")


def _float(bits: int) -> float:
    return float(struct.unpack(">d", bits.to_bytes(8, "little"))[0])


def _numpy_entries(state: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    for key, value in state.items():
        if isinstance(value, dict):
            yield from _numpy_entries(value)
        elif not isinstance(value, str):
            yield state, key


def _numpy_state(generator: Any) -> dict[str, Any]:
    state: dict[str, Any] = (
        generator.bit_generator.state
        if hasattr(generator, "bit_generator")
        else generator.get_state(legacy=False)
    )
    return state


def _torch_words(generator: torch.Generator) -> "array.array[int]":
    state = generator.get_state()
    return array.array("I", ctypes.string_at(state.data_ptr(), state.nbytes))


def read_state(generator: Any) -> State:
    if isinstance(generator, random.Random):
        _, all_words, gauss = random.Random.getstate(generator)
        words = array.array("I", all_words)
        return State(words[:-1].tobytes(), (words[-1], 0 if gauss is None else 1 + _bits(gauss)))
    if isinstance(generator, torch.Generator):
        words = _torch_words(generator)
        return State(
            words[TORCH_TWISTER].tobytes(), (*words[: TORCH_TWISTER.start], *words[TORCH_TWISTER.stop :])
        )
    twister, numbers = b"", []
    for holder, key in _numpy_entries(_numpy_state(generator)):
        value = holder[key]
        if getattr(value, "size", 0) == TWISTER_WORDS:
            twister = value.tobytes()
        elif getattr(value, "ndim", 0):
            numbers += value.tolist()
        else:
            numbers.append(_bits(value) if isinstance(value, float) else int(value))
    return State(twister, tuple(numbers))


def _glance_at(generator: Any) -> Any:
    """Where that is much quicker than read_state(): something that changes when its twister moves."""
    if isinstance(generator, random.Random):
        return random.Random.getstate(generator)
    if (
        type(bits := getattr(generator, "_bit_generator", None)).__name__ == "MT19937"
        and not hasattr(generator, "bit_generator")
        and bits
    ):
        return ctypes.string_at(bits.ctypes.state_address, 4 * (TWISTER_WORDS + 1))
    return None


def write_state(generator: Any, state: State) -> None:
    """Raises ValueError if that is the state of another kind of generator."""
    if [*map(len, state)] != [*map(len, read_state(generator))]:
        raise ValueError("it is of another kind")
    twister, numbers = array.array("I", state.words), list(state.numbers)
    if isinstance(generator, random.Random):
        place, gauss = numbers
        random.Random.setstate(generator, (3, (*twister, place), _float(gauss - 1) if gauss else None))
    elif isinstance(generator, torch.Generator):
        words = array.array(
            "I", numbers[: TORCH_TWISTER.start] + [0] * 2 * TWISTER_WORDS + numbers[TORCH_TWISTER.start :]
        )
        words[TORCH_TWISTER] = twister
        generator.set_state(torch.frombuffer(words, dtype=torch.uint8))
    else:
        whole = _numpy_state(generator)
        for holder, key in _numpy_entries(whole):
            value = holder[key]
            if getattr(value, "ndim", 0):
                value[:] = twister if value.size == TWISTER_WORDS else [numbers.pop(0) for _ in value]
            else:
                holder[key] = _float(numbers.pop(0)) if isinstance(value, float) else numbers.pop(0)
        if hasattr(generator, "bit_generator"):
            generator.bit_generator.state = whole
        else:
            generator.set_state(whole)


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    if kind in (list, tuple):
        yield from (
            (f"[{place}]", member) for place, member in enumerate(value if len(value) <= WIDEST else ())
        )
    elif kind in (dict, collections.OrderedDict):
        yield from (
            (f"[{key!r}]", member)
            for key, member in (list(value.items()) if len(value) <= WIDEST else ())
            if type(key) in (str, int)
        )
    elif kind is functools.partial:
        yield from ((".func", value.func), (".args", value.args), (".keywords", value.keywords))
    elif kind is types.MethodType:
        yield ".__self__", value.__self__
        yield from _used_by(value.__self__, (getattr(value, "__name__", ""),))
    elif kind is types.BuiltinMethodType:
        yield ".__self__", value.__self__
    elif kind is types.FunctionType:
        yield from variables_of(value)
    else:
        if type(members := getattr(value, "__dict__", None)) is dict:
            yield from ((f".{name}", member) for name, member in list(members.items())[:WIDEST])
        yield from _used_by(value, ("__call__", "forward", "__getitem__"))


@functools.lru_cache(maxsize=1024)
def _names_used(kind: type, entries: tuple[str, ...]) -> list[tuple[type, str]]:
    """The members of a class and its bases that those methods name, and that these name in turn."""
    names, found = list(entries), []
    for name in names:
        for base in kind.__mro__[:-1]:
            if name in vars(base):
                found.append((base, name))
                if function := _function_in(vars(base)[name]):
                    names += (each for each in _names_in(function.__code__) if each not in names)
    return found


def _function_in(member: Any) -> types.FunctionType | None:
    if type(member) in (staticmethod, classmethod, property):
        member = member.fget if type(member) is property else member.__func__
    return member if type(member) is types.FunctionType else None


def _used_by(value: Any, entries: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """What those methods of its use, apart from its __dict__: variables, slots and its class's attributes."""
    kind: Any = value if issubclass(type(value), type) else type(value)
    for base, name in _names_used(kind, entries):
        member = vars(base).get(name)
        if function := _function_in(member):
            yield from variables_of(function)
        elif type(member) is types.MemberDescriptorType:
            with contextlib.suppress(AttributeError, TypeError):
                yield f".{name}", member.__get__(value)
        elif not hasattr(type(member), "__get__"):
            yield f"<{base.__name__}.{name}>", member


def _names_in(code: types.CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def closure_of(function: Any) -> Iterator[tuple[str, Any]]:
    code = getattr(function, "__code__", None)
    for name, cell in zip(
        code.co_freevars if code else (), getattr(function, "__closure__", None) or (), strict=False
    ):
        with contextlib.suppress(ValueError):
            yield f"<{name}>", cell.cell_contents


def _is_a_librarys(file: str) -> bool:
    return "-packages/" in file or file.startswith(PYTHONS_FOLDER)


def _named_within(name: str, value: Any, names: list[str], depth: int = 3) -> Iterator[tuple[str, Any]]:
    """The value, and of the script's own class or module what the code may name, as in `utils.rng`."""
    yield f"<{name}>", value
    is_class = issubclass(type(value), type)
    module = sys.modules.get(value.__module__) if is_class else value
    if not depth or type(module) is not types.ModuleType:
        return
    if module.__name__ != "__main__" and _is_a_librarys(vars(module).get("__file__") or PYTHONS_FOLDER):
        return
    holders = value.__mro__[::-1] if is_class else [value]
    members = {each: vars(holder)[each] for holder in holders for each in names if each in vars(holder)}
    for each, member in members.items():
        yield from _named_within(f"{name}.{each}", _function_in(member) or member, names, depth - 1)


def variables_of(function: Any) -> Iterator[tuple[str, Any]]:
    """Those that it closes over, and its defaults and the globals that it names unless it is a library's."""
    yield from closure_of(function)
    code = getattr(function, "__code__", None)
    if code and not _is_a_librarys(code.co_filename):
        names = _names_in(code)
        for name in names:
            if name in function.__globals__:
                yield from _named_within(name, function.__globals__[name], names)
        positional = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
        for name, default in (defaults | (function.__kwdefaults__ or {})).items():
            yield f"<{code.co_name}({name})>", default


def reachable(dataset: Any, collate_fn: Any = None) -> Reached:
    """Their attributes and theirs, and what their code names, each with the way to it."""
    level = [("dataset", dataset), ("collate_fn", collate_fn)]
    level += ((name.strip("<>."), value) for name, value in _used_by(within_subsets(dataset), GETTERS))
    found: Reached = []
    seen: set[int] = set()
    for _ in range(DEEPEST):
        firsts = {
            id(value): (name, value) for name, value in reversed(level) if not issubclass(type(value), _PLAIN)
        }
        level = [each for key, each in reversed(firsts.items()) if key not in seen][: WIDEST**2]
        seen.update(firsts)
        found += level
        level = [(name + part, member) for name, value in level for part, member in _members(value)]
    return found


def module_globals(dataset: Any) -> Reached:
    module = sys.modules.get(type(within_subsets(dataset)).__module__)
    return list(vars(module).items()) if module else []


def generators_in(dataset: Any, reached: Reached) -> dict[str, Any]:
    """By name: the global ones, those that were reached, and those among the globals of the dataset's
    module."""
    found: Reached = [("random", random._inst), ("torch", torch.default_generator)]
    kinds: tuple[type, ...] = (random.Random, torch.Generator)
    if numpy := sys.modules.get("numpy.random"):
        found.append(("numpy.random", numpy.mtrand._rand))
        kinds += (numpy.RandomState, numpy.Generator)
    found += reached + module_globals(dataset)
    firsts = {id(value): (name, value) for name, value in reversed(found) if issubclass(type(value), kinds)}
    return {
        name: value
        for name, value in reversed(firsts.values())
        if not isinstance(value, random.SystemRandom)
        and (type(value) is not torch.Generator or value.device.type == "cpu")
    }


class Generators:
    """Tells which of them have been drawn from."""

    def __init__(self, by_name: dict[str, Any]) -> None:
        self._by_name = by_name
        self._glances: dict[str, Any] = {}
        self.states: dict[str, State] = {}
        self.states = self._read()

    def _read(self) -> dict[str, State]:
        earlier, self._glances = (
            self._glances,
            {name: _glance_at(each) for name, each in self._by_name.items()},
        )
        return {
            name: self.states[name] if self._is_as_before(name, earlier.get(name)) else read_state(each)
            for name, each in self._by_name.items()
        }

    def _is_as_before(self, name: str, glance: Any) -> bool:
        # NumPy hands out a spare normal number without moving its twister.
        return glance is not None and glance == self._glances[name] and not any(self.states[name].numbers[1:])

    def moved(self) -> dict[str, State]:
        """The earlier states of those that have moved since the last call."""
        before, self.states = self.states, self._read()
        return {name: state for name, state in before.items() if state != self.states[name]}

    def drawn(self) -> dict[str, int]:
        """As moved(), but with a hash of each new state."""
        now = {name: self.states[name] for name in list(self.moved())}
        return {name: zlib.crc32(state.words + repr(state.numbers).encode()) for name, state in now.items()}
