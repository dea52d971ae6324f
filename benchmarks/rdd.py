"""Times RDD-ResNet-101 through `detect` beside the same layers in eager PyTorch, at 768 px.

Both have random weights, which cost the same as trained ones. PyTorch is timed on the bare
network in float32; ours is timed from an RGB array to final boxes.
"""

import numpy as np
import torch
from peer import row
from timing import median_seconds
from torch import nn

import kerasrdd
from kerasrdd.export.network import to_openvino
from kerasrdd.inference.int8.calibration import Calibration, digest_of
from kerasrdd.inference.int8.measuring import measure

SIDE, CLASSES, ANCHORS, WIDTH = 768, 15, 21, 256


def unit(inputs, outputs, kernel=1, stride=1, relu=True):
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(True) if relu else nn.Identity())


class Bottleneck(nn.Module):
    def __init__(self, inputs, width, stride):
        super().__init__()
        last = unit(width, 4 * width, relu=False)
        self.body = nn.Sequential(unit(inputs, width), unit(width, width, 3, stride), last)
        same = inputs == 4 * width
        self.shortcut = nn.Identity() if same else unit(inputs, 4 * width, 1, stride, False)

    def forward(self, x):
        return torch.relu_(self.body(x) + self.shortcut(x))


class TorchRDD(nn.Module):
    def __init__(self):
        super().__init__()
        stages, inputs = [nn.Sequential(unit(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1))], 64
        for width, count, stride in ((64, 3, 1), (128, 4, 2), (256, 23, 2), (512, 3, 2)):
            rest = (Bottleneck(4 * width, width, 1) for _ in range(count - 1))
            stages.append(nn.Sequential(Bottleneck(inputs, width, stride), *rest))
            inputs = 4 * width
        self.stages = nn.ModuleList([*stages, unit(2048, 512, 3, 2), unit(512, 512, 3, 2)])
        self.links = nn.ModuleList(unit(c, WIDTH, relu=False) for c in (512, 1024, 2048, 512, 512))
        self.fuses = nn.ModuleList(unit(WIDTH, WIDTH, 3, relu=False) for _ in range(4))
        self.towers = nn.ModuleList(
            nn.Sequential(unit(WIDTH, WIDTH, 3), nn.Conv2d(WIDTH, ANCHORS * columns, 3, padding=1))
            for columns in (CLASSES, 5) * 5
        )

    def forward(self, x):
        features = [x := stage(x) for stage in self.stages][2:]
        maps = [link(x) for link, x in zip(self.links, features, strict=True)]
        for level in (3, 2, 1, 0):
            above = nn.functional.interpolate(maps[level + 1], scale_factor=2)
            maps[level] = self.fuses[level](torch.relu_(maps[level] + above))
        maps = [torch.relu_(x) for x in maps]
        return [tower(maps[index // 2]) for index, tower in enumerate(self.towers)]


def main():
    image = np.random.default_rng(0).integers(0, 256, (SIDE, SIDE, 3), np.uint8)
    model, peer = kerasrdd.RDD([str(i) for i in range(CLASSES)], weights=None), TorchRDD().eval()
    count = sum(np.prod(weight.shape) for weight in model.trainable_weights)
    assert count == sum(parameter.numel() for parameter in peer.parameters())
    for tower in model.head.levels:  # random scores would give NMS millions of boxes
        tower.class_tower[-1].kernel.assign(tower.class_tower[-1].kernel * 1e-9)
    batch = torch.from_numpy(image).permute(2, 0, 1)[None].contiguous() / 255
    with torch.inference_mode():
        theirs = median_seconds(peer, batch, repeats=5)
    row("Uncalibrated", 1e3 * median_seconds(model.detect, image, repeats=5), 1e3 * theirs, "ms")
    # Random weights could not pass `calibrate`'s check, so they are only measured.
    levels = measure(to_openvino(model.forward), [image[:256, :256].copy()])
    model.calibration = Calibration(digest_of(model.get_weights()), levels)
    row("In 8 bits", 1e3 * median_seconds(model.detect, image, repeats=5), 1e3 * theirs, "ms")


if __name__ == "__main__":
    main()
