"""torchvision's and timm's objects that mix a batch, and their built-in equals."""

import functools
import math
import sys
from typing import Any

from .equals import BuiltIn, NoEqual, library_name

MIXERS = ("torchvision.transforms.v2._augment._BaseMixUpCutMix", "timm.data.mixup.Mixup")
CHOOSERS = ("RandomChoice", "RandomApply")


def is_mix(transform: Any) -> bool:
    """It takes a batch's pictures and labels. Subclasses do too."""
    if library_name(transform) in CHOOSERS:
        return any(map(is_mix, transform.transforms))
    return any(f"{kind.__module__}.{kind.__name__}" in MIXERS for kind in type(transform).__mro__)


@functools.cache
def _has_even_boxes(module: Any) -> bool:
    """Older timms round a box's side down to an even number, so that a side of 1 is empty."""
    state = module.np.random.get_state()
    try:
        top, bottom, _, _ = module.rand_bbox((5, 5), 0.9)
    finally:
        module.np.random.set_state(state)
    return bool(top == bottom)


def _of_timm(it: Any) -> list[BuiltIn]:
    if it.mode != "batch" or it.cutmix_minmax or not it.correct_lam or getattr(it, "multi_label", False):
        raise NoEqual("its mode, cutmix_minmax, correct_lam or multi_label")
    cutting = it.switch_prob if it.mixup_alpha > 0 and it.cutmix_alpha > 0 else float(it.cutmix_alpha > 0)
    chance = it.mix_prob if it.mixup_enabled else 0
    both = {"num_classes": it.num_classes, "label_smoothing": it.label_smoothing, "partner": "opposite"}
    even_box = _has_even_boxes(sys.modules[type(it).__module__])
    mixes = [
        {"op": "mixup", "alpha": it.mixup_alpha, "p": chance * (1 - cutting)},
        {"op": "cutmix", "alpha": it.cutmix_alpha, "p": chance * cutting, "even_box": even_box},
    ]
    return [each | both for each in mixes if each["alpha"] > 0]


def mixes_of(transform: Any) -> list[BuiltIn]:
    """Raises NoEqual."""
    name = library_name(transform)
    if name in ("MixUp", "CutMix"):
        if transform._labels_getter.__name__ != "_find_labels_default_heuristic":
            raise NoEqual("its labels_getter")
        if not math.isclose(transform._dist.concentration0, transform.alpha, rel_tol=1e-6):
            raise NoEqual("its alpha was changed")
        classes = {} if transform.num_classes is None else {"num_classes": transform.num_classes}
        return [{"op": name.lower(), "alpha": transform.alpha, "p": 1} | classes]
    if name == "timm.Mixup" and (mixes := _of_timm(transform)):
        return mixes
    # RandomApply has none: the batches that it leaves alone keep their hard labels.
    if name != "RandomChoice":
        raise NoEqual
    weights = transform.p or [1] * len(transform.transforms)
    mixes = [
        each | {"p": each["p"] * weight / sum(weights)}
        for inner, weight in zip(transform.transforms, weights, strict=True)
        for each in mixes_of(inner)
    ]
    if len({(each.get("num_classes"), each.get("label_smoothing", 0)) for each in mixes}) > 1:
        raise NoEqual("its members differ in their labels")
    return mixes
