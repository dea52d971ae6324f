"""GeoJSON polygons over rasters, in one folder or in a folder for each split.

A file labels the raster of its own name. If there is none, it labels every raster that it lies on.
"""

from pathlib import Path

from kerasrdd.data.assembly import assemble
from kerasrdd.data.dataset import Dataset
from kerasrdd.data.layouts.base import Layout
from kerasrdd.errors import InputError
from kerasrdd.files import list_files
from kerasrdd.formats import geojson
from kerasrdd.formats.objects import LabelledObject, Notes
from kerasrdd.formats.splits import USUAL_SPLITS
from kerasrdd.formats.tree import Tree
from kerasrdd.imagery.images import IMAGE_SUFFIXES
from kerasrdd.imagery.opening import open_scene


class GeoJsonLayout(Layout):
    @classmethod
    def find(cls, tree: Tree) -> "GeoJsonLayout | None":
        files = tree.files_near((".geojson",), depth=2)
        return cls(tree.root, files) if files else None

    def __init__(self, root: Path, files: list[Path]) -> None:
        self.root, self.files = root if root.is_dir() else root.parent, files
        images = list_files(self.root, IMAGE_SUFFIXES)
        # A file named alone, with a raster of its name, leaves the other rasters out.
        own = [image for image in images if root.is_file() and image.stem == root.stem]
        self.images = own or images
        self.splits = sorted({self._split_of(file) for file in self.images} - {""})

    def read(self, splits: list[str]) -> Dataset:
        layers = {file: geojson.read(file, self.notes) for file in self.files}
        stems = {image.stem for image in self.images}
        placed: set[tuple[Path, int]] = set()
        shared = [file for file in self.files if file.stem not in stems]

        def objects_on(image: Path, _: Path | None, notes: Notes) -> list[LabelledObject]:
            scene = open_scene(image)
            objects: list[LabelledObject] = []
            assert scene.georeference is not None
            for file in shared + self._files_named_as(image):
                found = layers[file].over(scene.georeference, scene.shape)
                placed.update((file, number) for number in found)
                objects += found.values()
            return objects

        rasters = []
        for image in (i for i in self.images if not splits or self._split_of(i) in splits):
            if open_scene(image).georeference:
                rasters.append((image.stem, (image, image)))
            elif self._files_named_as(image):
                raise InputError(f"{image}: has no georeference to place its GeoJSON labels by")
        if not rasters:
            raise InputError(f"{self.root}: holds GeoJSON labels, but no georeferenced raster")
        entries = self.entries(rasters, objects_on)
        if not placed and any(layer.names for layer in layers.values()) and not self.lenient:
            raise InputError(f"{self.files[0]}: no polygon lies on a raster; is its CRS right?")
        for file, layer in layers.items():
            lost = sum((file, number) not in placed for number in range(len(layer.names)))
            if lost and not splits:
                self.notes.problems.append(f"{file}: {lost} polygon(s) lie on no raster")
        return assemble(entries, "geojson")

    def _files_named_as(self, image: Path) -> list[Path]:
        split = self._split_of(image)
        named = (file for file in self.files if file.stem == image.stem)
        return [file for file in named if self._split_of(file) in ("", split)]

    def _split_of(self, file: Path) -> str:
        folders = (name.lower() for name in file.parts[len(self.root.parts) : -1])
        return next((name for name in folders if name in USUAL_SPLITS), "")
