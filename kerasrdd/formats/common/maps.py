"""Files of polygons in map coordinates, and the rasters that they label.

A file labels the rasters nearest to it: those of its own name, or else all that it lies on.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from kerasrdd.errors import InputError
from kerasrdd.formats.base import Contents, Item, Reading, Source, leniently
from kerasrdd.formats.common.layers import Layer
from kerasrdd.formats.common.locating import closeness, home_of, nearest_image_folders, plain_names
from kerasrdd.formats.common.tree import Tree
from kerasrdd.formats.objects import LabelledObject
from kerasrdd.formats.splits import may_pair, split_named, split_of, split_set
from kerasrdd.imagery.images import RASTER_DRIVERS
from kerasrdd.imagery.opening import open_scene

LayerReader = Callable[[Path, Reading], list[Layer]]


class MapSource(Source):
    """Files of polygons, and the georeferenced rasters around them."""

    def __init__(self, tree: Tree, files: list[Path], format: str, read: LayerReader) -> None:
        self.tree, self.files, self.format, self.read = tree, files, format, read
        self.place = files[0]
        self.own_files: dict[Path, list[Path]] = defaultdict(list)  # by raster
        self.shared_files: dict[Path, list[Path]] = defaultdict(list)  # by folder of rasters
        self.folders: dict[Path, None] = {}
        has_labels = {file.parent for file in files}
        for file in files:
            self._assign(file, has_labels)
        self._items: dict[Path, Item | None] = {}
        self._layers: dict[Path, tuple[list[Layer], Reading]] = {}
        self._placed: set[tuple[Layer, int]] = set()
        usual = {split_of(folder, tree.root) for folder in self.folders}
        self.splits = (usual | {self._split_of(file) for file in files}) - {""}

    def _assign(self, file: Path, has_labels: Collection[Path]) -> None:
        folders = self._folders_in_reach(file, has_labels)
        home = home_of(file.parent, self.tree.root)
        # With a raster beside it, a namesake in a folder further down is not its own.
        near = [file.parent] if self._has_rasters(file.parent) else folders
        named = (folder for folder in near if file.stem in self.tree.images[folder])
        ranks = {folder: closeness(file.parent, home, folder) for folder in named}
        best = max(ranks.values(), default=None)
        for folder in (folder for folder in ranks if ranks[folder] == best):
            self.folders[folder] = None
            for name in self.tree.images[folder][file.stem]:
                self.own_files[folder / name].append(file)
        for folder in () if ranks else folders:
            self.folders[folder] = None
            self.shared_files[folder].append(file)

    def _folders_in_reach(self, file: Path, has_labels: Collection[Path]) -> list[Path]:
        """Returns the folders whose rasters a file may label."""
        own, root = file.parent, self.tree.root
        folders = nearest_image_folders(self.tree, own)
        folders = [f for f in folders if may_pair(self._split_of(file), split_of(f, root))]
        if self._has_rasters(own):  # then a folder below, with labels of its own, is another set
            return [folder for folder in folders if folder == own or folder not in has_labels]
        if home_of(own, root) in (own, own.parent):
            return folders
        # `labels/2020` goes with `images/2020`, and not with `images/2021`.
        return [f for f in folders if plain_names(f) == plain_names(own)] or folders

    def _has_rasters(self, folder: Path) -> bool:
        names = (name for names in self.tree.images.get(folder, {}).values() for name in names)
        return any(name.lower().endswith(tuple(RASTER_DRIVERS)) for name in names)

    def _split_of(self, file: Path) -> str:
        return split_named(file.stem) or split_of(file.parent, self.tree.root)

    def items(self, splits: Collection[str], reading: Reading) -> list[Item]:
        rasters = [image for folder in self.folders for image in self.tree.images_in(folder)]
        if self.tree.named.is_file() and self.own_files:
            rasters = list(self.own_files)  # a file that is named alone leaves the others out
        items = []
        for raster in rasters:
            usual = split_of(raster.parent, self.tree.root)
            if splits and usual and usual not in splits:
                continue
            try:
                item = self._item(raster)
            except InputError as error:
                reading.reject(error)
                continue
            if item and (not splits or not item.splits.isdisjoint(splits)):
                items.append(item)
        for file in self.files:
            self._report(file, splits, reading)
        if not reading.lenient:
            self._check_placed(has_rasters=bool(items or splits))
        return items

    def _item(self, raster: Path) -> Item | None:
        if raster not in self._items:
            self._items[raster] = self._place(raster)
        return self._items[raster]

    def _place(self, raster: Path) -> Item | None:
        own = self.own_files.get(raster, [])
        scene = open_scene(raster)
        if scene.georeference is None:
            if own and not any(map(self._has_placed_namesake, own)):
                raise InputError(f"{raster}: has no georeference to place {own[0].name} by")
            return None
        objects: list[LabelledObject] = []
        files = list(own)
        for file in (*self.shared_files.get(raster.parent, ()), *own):
            for layer in self._read(file)[0]:
                found = layer.over(scene.georeference, scene.shape)
                self._placed.update((layer, number) for number in found)
                objects += [labelled for parts in found.values() for labelled in parts]
                files += [file] if found else []
        usual = split_of(raster.parent, self.tree.root)
        splits = split_set(usual) or split_set(*map(self._split_of, files))
        label_file = files[0] if files else None
        return Item(raster.stem, raster, label_file, splits, lambda _: Contents(objects))

    def _has_placed_namesake(self, file: Path) -> bool:
        """A picture of a raster may lie beside it, under its name."""
        namesakes = (raster for raster, files in self.own_files.items() if file in files)
        return any(open_scene(raster).georeference for raster in namesakes)

    def _read(self, file: Path) -> tuple[list[Layer], Reading]:
        if file not in self._layers:
            self._layers[file] = leniently(partial(self.read, file))
        return self._layers[file]

    def _report(self, file: Path, splits: Collection[str], reading: Reading) -> None:
        if splits and file not in self._layers:
            return
        layers, noticed = self._read(file)
        reading.replay(noticed)
        for layer in layers if not splits else ():
            lost = sum((layer, number) not in self._placed for number in range(len(layer.features)))
            if lost:
                reading.problems.append(f"{layer.where}: {lost} polygon(s) lie on no raster")

    def _check_placed(self, has_rasters: bool) -> None:
        if not has_rasters:
            raise InputError(f"{self.place}: no georeferenced raster lies near it")
        has_polygons = any(layer.features for found, _ in self._layers.values() for layer in found)
        if has_polygons and not self._placed:
            raise InputError(f"{self.place}: no polygon lies on a raster; is its CRS right?")
