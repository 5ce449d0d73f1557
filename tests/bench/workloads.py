"""What Feedscope and its peers are both asked to do."""

from dataclasses import dataclass

# A peer's rate is the median of this many epochs, after one that is not counted.
WARM_EPOCHS = 3


@dataclass(frozen=True)
class Workload:
    batch_size: int
    crop: str  # the first step, as a pipeline file spells it
    mean: list[float]
    std: list[float]

    def overrides(self) -> list[str]:
        normalize = f'{{op = "normalize", mean = {self.mean}, std = {self.std}}}'
        return [
            f"loader.batch_size={self.batch_size}",
            f'transform=[{{{self.crop}}}, {{op = "horizontal_flip"}}, {normalize}]',
        ]


FASHION = Workload(256, 'op = "random_crop", size = 28, padding = 4', [0.286], [0.353])
PHOTOS = Workload(64, 'op = "random_resized_crop", size = 224', [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
