"""Samples that remember their place in the dataset that they were read from."""

from dataclasses import dataclass, field

from kerasrdd.data.sample import Sample


@dataclass(eq=False)
class ListedSample(Sample):
    """A sample, with what `save` and `inspect` need to know of it.

    Attributes:
        splits: The splits that it is in.
        labelled: False if nobody labelled it, so that it is only taken to be background.
    """

    splits: frozenset[str] = field(default=frozenset(), repr=False)
    labelled: bool = field(default=True, repr=False)


def splits_of(sample: Sample) -> frozenset[str]:
    return sample.splits if isinstance(sample, ListedSample) else frozenset()


def is_labelled(sample: Sample) -> bool:
    return sample.labelled if isinstance(sample, ListedSample) else True
