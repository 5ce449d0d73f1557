"""The built-in transforms that equal one of torchvision's or timm's objects.

Neither library is imported here. Only their own classes count, since a subclass may do anything.
"""

import math
import re
import sys
from collections.abc import Callable
from typing import Any

import torch

from .pictures import Form

BuiltIn = dict[str, Any]
Equal = tuple[list[BuiltIn], Form]

LIBRARIES = {"torchvision.transforms.": "", "timm.data.": "timm."}
PILLOW_MODES = {0: "nearest", 2: "bilinear", 3: "bicubic"}
# ToTensor's scaling, by itself.
SCALING: BuiltIn = {"op": "normalize", "mean": 0, "std": 1}
WITH_ONLY_P = {
    "RandomHorizontalFlip": "horizontal_flip",
    "RandomVerticalFlip": "vertical_flip",
    "RandomEqualize": "equalize",
    "RandomAutocontrast": "autocontrast",
    "RandomInvert": "invert",
}
WITH_A_NUMBER = {
    "RandomSolarize": ("solarize", "threshold"),
    "RandomPosterize": ("posterize", "bits"),
    "RandomAdjustSharpness": ("adjust_sharpness", "sharpness_factor"),
}
TIMM_FIXED_OPS = {"AutoContrast", "Equalize", "Invert", "Rotate", "SolarizeAdd"} | {
    *("ShearX", "ShearY", "TranslateXRel", "TranslateYRel")
}
TIMM_GRADED_OPS = {"Posterize", "Solarize", "Color", "Contrast", "Brightness", "Sharpness"}


class NoEqual(Exception):
    """Its text, if any, says which of the object's settings is the obstacle."""


def is_unaltered(value: Any) -> bool:
    """It has no hooks, and no method of its class is replaced in it."""
    members = getattr(value, "__dict__", {})
    return not (members.get("_forward_hooks") or members.get("_forward_pre_hooks")) and not any(
        callable(getattr(type(value), name, None)) or name == "_AUGMENTATION_SPACE" for name in members
    )


def library_name(value: Any) -> str:
    """As "Resize" for v1's and v2's, or "timm.Mixup". Empty for anything else."""
    kind = type(value)
    for package, prefix in LIBRARIES.items():
        if kind.__module__.startswith(package) and is_unaltered(value):
            return prefix + kind.__name__
    return ""


def is_v2(transform: Any) -> bool:
    return ".v2." in type(transform).__module__


def _need(condition: Any, obstacle: str) -> None:
    if not condition:
        raise NoEqual(obstacle)


def _numbers(value: Any) -> Any:
    """A list of one is its number."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        _need(all(isinstance(each, int | float) or hasattr(each, "item") for each in value), repr(value))
        return _numbers(value[0]) if len(value) == 1 else [_numbers(each) for each in value]
    _need(isinstance(value, int | float), repr(value))
    return value


def _mode(interpolation: Any) -> str:
    if isinstance(interpolation, list | tuple):
        _need(sorted(map(_mode, interpolation)) == ["bicubic", "bilinear"], "its interpolations")
        return "random"
    value = getattr(interpolation, "value", interpolation)
    _need(value in (*PILLOW_MODES, *PILLOW_MODES.values(), "nearest-exact"), f"interpolation {value}")
    return str(PILLOW_MODES.get(value, value))


def _resampling(transform: Any, form: Form) -> str:
    mode = _mode(transform.interpolation)
    if mode.startswith("nearest"):
        return "nearest-exact" if form.is_pil else mode
    _need(form.is_pil or getattr(transform, "antialias", True), "antialias is off")
    return mode


def _fill_of(transform: Any) -> Any:
    """v2 reads a table that it has made from `fill`, and so misses a later change."""
    if not is_v2(transform):
        return transform.fill
    _need(list(transform._fill) == ["others"], "a fill for each type")
    return transform._fill["others"]


def _ratio(it: Any) -> Any:
    """v2 draws from logarithms that it has taken once."""
    if (logarithms := getattr(it, "_log_ratio", None)) is not None:
        _need(
            torch.allclose(logarithms.double().exp(), torch.tensor(it.ratio).double()),
            "its ratio was changed",
        )
    return _numbers(it.ratio)


def _turning(transform: Any, form: Form) -> BuiltIn:
    warping = _warping(transform, form)
    # Without a fill, torchvision fades a tensor's edge once, and with one twice.
    fades_once = _fill_of(transform) is None and not form.is_pil and warping["interpolation"] == "bilinear"
    _need(not fades_once, "fill=None on a tensor")
    return warping | _centre(transform)


def _warping(transform: Any, form: Form) -> BuiltIn:
    mode = _mode(transform.interpolation)
    _need(mode != "bicubic" or form.is_pil, "bicubic on a tensor")
    return {"interpolation": mode, "fill": _numbers(_fill_of(transform) or 0)}


def _centre(transform: Any) -> BuiltIn:
    return {} if transform.center is None else {"center": _numbers(transform.center)}


def _resize(it: Any, form: Form) -> BuiltIn:
    longest = {} if it.max_size is None else {"max_size": it.max_size}
    return {"op": "resize", "size": _numbers(it.size), "interpolation": _resampling(it, form)} | longest


def _resized_crop(it: Any, form: Form) -> BuiltIn:
    ranges = {"size": _numbers(it.size), "scale": _numbers(it.scale), "ratio": _ratio(it)}
    return {"op": "random_resized_crop", **ranges, "interpolation": _resampling(it, form)}


def _padding(it: Any, padding: Any) -> BuiltIn:
    return {
        "padding": _numbers(padding),
        "fill": _numbers(_fill_of(it) or 0),
        "padding_mode": it.padding_mode,
    }


def _random_crop(it: Any, form: Form) -> BuiltIn:
    padding: Any = it.padding or 0
    if padding and is_v2(it):
        left, right, top, bottom = padding
        padding = [left, top, right, bottom]
    elif it.pad_if_needed:
        # v1 pads twice, and the second time mirrors the first padding.
        _need(not padding or it.padding_mode in ("constant", "edge"), "it mirrors twice")
    crop = {"op": "random_crop", "size": _numbers(it.size), "pad_if_needed": bool(it.pad_if_needed)}
    return crop | _padding(it, padding)


def _rotation(it: Any, form: Form) -> BuiltIn:
    _need(not it.expand, "expand")
    return {"op": "random_rotation", "degrees": _numbers(it.degrees)} | _turning(it, form)


def _affine(it: Any, form: Form) -> BuiltIn:
    names = ("degrees", "translate", "scale", "shear")
    ranges = {name: _numbers(value) for name in names if (value := getattr(it, name)) is not None}
    return {"op": "random_affine"} | ranges | _turning(it, form)


def _jitter(it: Any, form: Form) -> BuiltIn:
    names = ("brightness", "contrast", "saturation", "hue")
    return {"op": "color_jitter"} | {name: _numbers(ends) for name in names if (ends := getattr(it, name))}


def _erasing(it: Any, form: Form) -> BuiltIn:
    value = "random" if it.value is None or isinstance(it.value, str) else _numbers(it.value)
    ranges = {"scale": _numbers(it.scale), "ratio": _ratio(it)}
    return {"op": "random_erasing", "p": it.p, **ranges, "value": value}


def _policy(it: Any, form: Form) -> BuiltIn:
    policies = it._policies if is_v2(it) else it.policies
    _need(policies == it._get_policies(it.policy), "its policies were changed")
    return {"op": "auto_augment", "policy": it.policy.value} | _warping(it, form)


def _timm_erasing(it: Any, form: Form) -> BuiltIn:
    _need(not it.rand_color, 'mode "rand"')
    _need(it.min_count == it.max_count == 1, "several boxes")
    _need(torch.device(it.device).type == "cpu", "its device")
    return {
        "op": "random_erasing",
        "p": it.probability,
        "scale": [it.min_area, it.max_area],
        "ratio": [round(math.exp(end), 12) for end in it.log_aspect_ratio],
        "value": "random" if it.per_pixel else 0,
    }


def _timm_op(op: Any) -> BuiltIn:
    module = sys.modules[type(op).__module__]
    _need(library_name(op) == "timm.AugmentOp", "its ops")
    _need((op.aug_fn, op.level_fn) == (module.NAME_TO_OP[op.name], module.LEVEL_TO_ARG[op.name]), "its ops")
    _need(op.hparams.get("translate_pct", 0.45) == 0.45, "translate_pct")
    fill = op.kwargs["fillcolor"]
    if grey := isinstance(fill, str) and re.fullmatch(r"rgb\((\d+), \1, \1\)", fill):
        fill = int(grey[1])
    return {
        "magnitude": op.magnitude,
        "magnitude_std": "uniform" if op.magnitude_std == math.inf else op.magnitude_std,
        "magnitude_max": op.magnitude_max or 10,
        "op_p": op.prob,
        "interpolation": _mode(op.kwargs["resample"]),
        "fill": _numbers(fill),
    }


def _timm_rand_augment(it: Any, form: Form) -> BuiltIn:
    _need(form.is_pil, "it takes PIL's pictures")
    _need(it.choice_weights is None, "weighted ops")
    settings = [_timm_op(op) for op in it.ops]
    names = sorted(op.name for op in it.ops)
    increasing = names == sorted(TIMM_FIXED_OPS | {name + "Increasing" for name in TIMM_GRADED_OPS})
    _need(increasing or names == sorted(TIMM_FIXED_OPS | TIMM_GRADED_OPS), "its choice of ops")
    _need(all(each == settings[0] for each in settings), "its ops differ in their settings")
    return {"op": "timm_rand_augment", "num_ops": it.num_layers, "increasing": increasing} | settings[0]


def _attributes(op: str, it: Any, *names: str) -> BuiltIn:
    return {"op": op} | {name: _numbers(getattr(it, name)) for name in names}


# These leave the picture's form as it is.
ON_ANY_PICTURE: dict[str, Callable[[Any, Form], BuiltIn]] = {
    "Resize": _resize,
    "CenterCrop": lambda it, form: _attributes("center_crop", it, "size"),
    "RandomCrop": _random_crop,
    "RandomResizedCrop": _resized_crop,
    "Pad": lambda it, form: {"op": "pad"} | _padding(it, it.padding),
    "RandomRotation": _rotation,
    "RandomAffine": _affine,
    "ColorJitter": _jitter,
    "RandomGrayscale": lambda it, form: {"op": "grayscale", "num_output_channels": form.channels, "p": it.p},
    "GaussianBlur": lambda it, form: _attributes("gaussian_blur", it, "kernel_size", "sigma"),
    "RandAugment": lambda it, form: (
        _attributes("rand_augment", it, "num_ops", "magnitude", "num_magnitude_bins") | _warping(it, form)
    ),
    "TrivialAugmentWide": lambda it, form: (
        _attributes("trivial_augment_wide", it, "num_magnitude_bins") | _warping(it, form)
    ),
    "AutoAugment": _policy,
    "timm.RandomResizedCropAndInterpolation": _resized_crop,
    "timm.RandAugment": _timm_rand_augment,
}
ON_TENSORS: dict[str, Callable[[Any, Form], BuiltIn]] = {
    "Normalize": lambda it, form: _attributes("normalize", it, "mean", "std"),
    "GaussianNoise": lambda it, form: _attributes("gaussian_noise", it, "mean", "sigma", "clip"),
    "RandomErasing": _erasing,
    "timm.RandomErasing": _timm_erasing,
}


def _to_float(form: Form, scales: bool = True) -> Equal:
    scaling = SCALING if scales else {"op": "expression", "value": "x"}
    return [scaling] if form.dtype == torch.uint8 else [], form.as_tensor(torch.float32)


def _conversion(name: str, it: Any, form: Form) -> Equal:
    """Of those that change the picture's type, and so where ToTensor's scaling falls."""
    if name in ("ToTensor", "timm.MaybeToTensor") and form.is_pil:
        return _to_float(form)
    if name in ("PILToTensor", "timm.MaybePILToTensor") and form.is_pil:
        return [], form.as_tensor(form.dtype)
    if name in ("timm.MaybeToTensor", "timm.MaybePILToTensor"):
        return [], form
    if name in ("ToTensor", "PILToTensor") and is_v2(it):
        return [], form
    if name == "ToImage":
        return [], form._replace(kind="image")
    if name == "ToPureTensor":
        return [], form._replace(kind="tensor") if form.kind == "image" else form
    if name == "ToPILImage" and form.dtype == torch.uint8 and form.kind != "pil" and it.mode is None:
        return [], form._replace(kind="pil")
    _need(name in ("ToDtype", "ConvertImageDtype") and form.kind != "pil", "")
    if it.dtype == form.dtype:
        return [], form.as_tensor(form.dtype)
    _need(it.dtype == torch.float32, f"dtype {it.dtype}")
    return _to_float(form, getattr(it, "scale", True))


def _evaluation_preset(it: Any, form: Form) -> Equal:
    """What a model's weights.transforms() gives."""
    sized = [
        {"op": "resize", "size": _numbers(it.resize_size), "interpolation": _resampling(it, form)},
        {"op": "center_crop", "size": _numbers(it.crop_size)},
    ]
    scaling, form = _to_float(form)
    return [*sized, *scaling, _attributes("normalize", it, "mean", "std")], form


def _sometimes(it: Any, form: Form) -> Equal:
    _need(len(it.transforms) == 1, "it has several transforms")
    inner, after = equal_of(it.transforms[0], form)
    _need(len(inner) == 1 and after == form, "its transform changes the picture's type")
    return [inner[0] | {"p": it.p * inner[0].get("p", 1)}], form


def equal_of(transform: Any, form: Form) -> Equal:
    """With the form of the result. Raises NoEqual. The engine may still refuse a parameter."""
    name = library_name(transform)
    _need(name and form.kind != "other", "")
    if name in WITH_ONLY_P:
        return [_attributes(WITH_ONLY_P[name], transform, "p")], form
    if name in WITH_A_NUMBER:
        op, number = WITH_A_NUMBER[name]
        return [_attributes(op, transform, number, "p")], form
    if name in ON_ANY_PICTURE:
        return [ON_ANY_PICTURE[name](transform, form)], form
    if name in ON_TENSORS:
        _need(form.kind != "pil", "it is given one of PIL's pictures")
        _need(name != "Normalize" or form.dtype == torch.float32, "it is given uint8")
        return [ON_TENSORS[name](transform, form)], form.as_tensor(form.dtype)
    if name == "Grayscale":
        grey = _attributes("grayscale", transform, "num_output_channels")
        return [grey], form._replace(channels=transform.num_output_channels)
    if name == "Identity" or (name == "RGB" and form.channels == 3):
        return [], form
    if name == "RandomApply":
        return _sometimes(transform, form)
    if name == "ImageClassification":
        return _evaluation_preset(transform, form)
    return _conversion(name, transform, form)
