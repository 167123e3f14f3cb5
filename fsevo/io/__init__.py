"""Load files and named data sets as a `FileDataset`."""

from fsevo.io.catalogue import NAMED_SETS
from fsevo.io.settings import DataSettings

# These import pandas, which `fsevo --help` should not wait for.
lazy from fsevo.io.dataset import FileDataset
lazy from fsevo.io.loading import load_dataset

__all__ = [
    "NAMED_SETS",
    "DataSettings",
    "FileDataset",
    "load_dataset",
]
