"""Divides a list of transforms between the engine and Python."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from .. import _native
from .._arrays import array_of
from .._errors import ConfigError
from .._generators import closure_of
from .equals import SCALING, BuiltIn, NoEqual, equal_of, is_unaltered, library_name
from .mixes import is_mix, mixes_of
from .pictures import Form
from .settings import toml_of

MIXES = ("mixup", "cutmix")
CROPS = ("center_crop", "random_crop", "random_resized_crop")


@dataclasses.dataclass
class Plan:
    """The transforms up to the first that has no built-in equal are the engine's, and the rest Python's."""

    form: Form  # of the picture between the two
    converted: list[tuple[Any, list[BuiltIn]]] = dataclasses.field(default_factory=list)
    rest: list[Any] = dataclasses.field(default_factory=list)  # for each sample
    mixes: list[Any] = dataclasses.field(default_factory=list)  # for each batch, after those
    obstacle: str = ""  # names the first of Python's

    @property
    def built_in(self) -> list[BuiltIn]:
        """normalize scales uint8 itself, so ToTensor's scaling just before it is left out."""
        each = [one for _, equal in self.converted for one in equal]
        return [
            one
            for one, after in zip(each, [*each[1:], {}], strict=False)
            if not (one is SCALING and after.get("op") == "normalize" and _acts_on_picture(after))
        ]

    @property
    def fixes_size(self) -> bool:
        return any(
            each.get("op") in CROPS
            or (each.get("op") == "resize" and torch.tensor(each.get("size", 0)).numel() == 2)
            for each in filter(_acts_on_picture, self.built_in)
        )

    def stamp(self) -> Any:
        return toml_of(self.built_in), [*map(id, self.rest)], [*map(id, self.mixes)]


def name_of(transform: Any) -> str:
    if isinstance(transform, Mapping):
        return str(transform.get("op"))
    return getattr(transform, "__name__", None) or type(transform).__name__


def chain_of(transforms: list[BuiltIn], example: torch.Tensor) -> _native.Chain:
    return _native.Chain(f"transform={toml_of(transforms)}", array_of(example))


def _acts_on_picture(transform: Mapping[str, Any]) -> bool:
    return bool(transform.get("enabled", True)) and transform.get("field", "image") == "image"


def _hands_on(self: Any, picture: Any) -> Any:
    return self.transforms(picture)


def _wrapped_in(transform: Any) -> Any:
    """What it holds, if its code does nothing but call that, as in torchvision's reference presets."""
    is_module = type(transform).__call__ is torch.nn.Module.__call__
    code = getattr(getattr(type(transform), "forward" if is_module else "__call__"), "__code__", None)
    if code is None or (code.co_code, code.co_argcount) != (_hands_on.__code__.co_code, 2):
        return None
    members = getattr(transform, "__dict__", {})
    return members.get(code.co_names[0], members.get("_modules", {}).get(code.co_names[0]))


def members_of(transform: Any) -> Iterator[Any]:
    """One after the other, out of any lists and Composes."""
    if isinstance(transform, list | tuple) or (
        type(transform) is torch.nn.Sequential and is_unaltered(transform)
    ):
        for member in transform:
            yield from members_of(member)
    elif library_name(transform) == "Compose":
        yield from members_of(list(transform.transforms))
    elif callable(transform) and is_unaltered(transform) and callable(inner := _wrapped_in(transform)):
        yield from members_of(inner)
    elif callable(transform) or isinstance(transform, Mapping):
        yield transform
    else:
        raise ConfigError(f"expected a dict or a callable as a transform, found {type(transform).__name__}")


def _called_by(wrapper: Any) -> list[Any]:
    closed_over = [value for _, value in closure_of(wrapper)]
    held = [*closed_over, *getattr(wrapper, "__dict__", {}).values()]
    return [each for each in held if callable(each) and each is not wrapper]


def takes_keys(transform: Any, is_last: bool) -> bool:
    """Whether it is a function of (fields, keys), as against one of a picture."""
    kinds = type(transform).__mro__
    if not callable(transform) or any(
        kind.__module__.startswith(("torchvision.", "timm.")) for kind in kinds
    ):
        return False
    function = transform.forward if isinstance(transform, torch.nn.Module) else transform
    try:
        signature = inspect.signature(function)
        signature.bind("fields", "keys")
    except (TypeError, ValueError):
        return False
    try:
        signature.bind("picture")
    except TypeError:
        return True
    first, *others = signature.parameters.values()
    if first.kind is not first.VAR_POSITIONAL:
        return first.name == "fields" or others[0].name.endswith("keys")
    if not is_last or isinstance(transform, torch.nn.Module):
        return False
    # A decorator's (*args, **kwargs) takes what the function within does.
    inner = _called_by(transform) if others and others[-1].kind is first.VAR_KEYWORD else []
    return not inner or any(takes_keys(each, is_last) for each in inner)


def split_keyed(transform: Any) -> tuple[list[Any], Any]:
    """The others, and the function of (fields, keys) at the end, if there is one."""
    given = [transform] if callable(transform) or isinstance(transform, Mapping) else list(transform or ())
    keyed = given.pop() if given and takes_keys(given[-1], True) else None
    if early := next((each for each in given if takes_keys(each, False)), None):
        raise ConfigError(
            f"expected at most one function of (fields, keys), at the end, but {name_of(early)} comes "
            "earlier; any other callable takes one picture"
        )
    return given, keyed


def _form_after(transform: Mapping[str, Any], form: Form) -> Form:
    if not _acts_on_picture(transform):
        return form
    if transform.get("op") in ("normalize", "expression"):
        return form.as_tensor(torch.float32)
    if transform.get("op") == "grayscale":
        return form._replace(channels=transform.get("num_output_channels", 1))
    return form


def is_batch_wide(member: Any) -> bool:
    return member.get("op") in MIXES if isinstance(member, Mapping) else is_mix(member)


def _equal(member: Any, form: Form) -> tuple[list[BuiltIn], Form]:
    if isinstance(member, Mapping):
        return [dict(member)], _form_after(member, form)
    equal, after = equal_of(member, form)
    try:
        chain_of(equal, form.example())
    except ConfigError as error:
        raise NoEqual(str(error).rpartition(": ")[2]) from None
    return equal, after


def _obstacle(member: Any, error: NoEqual) -> str:
    return f"{name_of(member)} has no built-in equal" + (f" ({error})" if str(error) else "")


def plan_of(transform: Any, form: Form) -> Plan:
    """For pictures of that form."""
    members, plan = list(members_of(transform)), Plan(form)
    while members and is_batch_wide(members[-1]):
        plan.mixes.insert(0, members.pop())
    if early := next((each for each in members if is_mix(each)), None):
        raise ConfigError(f"{name_of(early)} mixes whole batches, so it must come after the other transforms")
    for place, member in enumerate(members):
        try:
            equal, plan.form = _equal(member, plan.form)
        except NoEqual as error:
            plan.rest, plan.obstacle = members[place:], _obstacle(member, error)
            break
        plan.converted.append((member, equal))
    if plan.mixes and not plan.rest:
        try:
            # One after the other, objects would mix a batch twice.
            if len(plan.mixes) > 1 and any(map(callable, plan.mixes)):
                raise NoEqual("another mix follows it")
            plan.converted += [(mix, mixes_of(mix) if callable(mix) else [dict(mix)]) for mix in plan.mixes]
            plan.mixes = []
        except NoEqual as error:
            plan.obstacle = _obstacle(plan.mixes[0], error)
    if late := next((each for each in (*plan.rest, *plan.mixes) if _cannot_follow_python(each)), None):
        raise ConfigError(
            f"{plan.obstacle}, and a built-in {name_of(late)} that mixes or names a field cannot follow it; "
            "give torchvision's or timm's object instead, or put it earlier"
        )
    return plan


def _cannot_follow_python(member: Any) -> bool:
    return isinstance(member, Mapping) and (is_batch_wide(member) or member.get("field", "image") != "image")
