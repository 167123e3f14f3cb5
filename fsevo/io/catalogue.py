"""The named data sets: their expected shapes and their sources."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NamedSet:
    row_count: int
    feature_count: int
    class_sizes: tuple[int, ...]  # largest first; empty for a regression
    source: str
    test_class_sizes: tuple[int, ...] = ()  # of the test rows, which `row_count` excludes
    openml_id: int | None = None  # set only if the OpenML copy was verified

    @property
    def task(self) -> str:
        return "classification" if self.class_sizes else "regression"


_UCI = "https://archive.ics.uci.edu/dataset"
_SCIKIT_FEATURE = "https://jundongl.github.io/scikit-feature/datasets.html"

NAMED_SETS = {
    "arrhythmia": NamedSet(
        452, 279, (245, 50, 44, 25, 22, 15, 15, 13, 9, 5, 4, 3, 2), f"{_UCI}/5/arrhythmia"
    ),
    "breast_cancer_ljubljana": NamedSet(286, 9, (201, 85), f"{_UCI}/14/breast+cancer"),
    "breast_cancer_raetsch": NamedSet(277, 9, (196, 81), "https://doi.org/10.5281/zenodo.18110"),
    "colon_alon": NamedSet(
        62, 2000, (40, 22), "http://genomics-pubs.princeton.edu/oncology/affydata/index.html"
    ),
    "communities_crime": NamedSet(1994, 122, (), f"{_UCI}/183/communities+and+crime"),
    "golub": NamedSet(
        38, 7129, (27, 11), "https://doi.org/10.1126/science.286.5439.531", (20, 14), openml_id=1104
    ),
    "ionosphere": NamedSet(351, 34, (225, 126), f"{_UCI}/52/ionosphere"),
    "iris": NamedSet(150, 4, (50,) * 3, f"{_UCI}/53/iris"),
    "madelon": NamedSet(2600, 500, (1300, 1300), _SCIKIT_FEATURE, openml_id=1485),
    "mfeat": NamedSet(2000, 649, (200,) * 10, f"{_UCI}/72/multiple+features"),
    "riboflavin": NamedSet(71, 4088, (), "https://cran.r-project.org/package=hdi"),
    "sonar": NamedSet(
        208, 60, (111, 97), f"{_UCI}/151/connectionist+bench+sonar+mines+vs+rocks", openml_id=40
    ),
    "srbct_khan": NamedSet(83, 2308, (29, 25, 18, 11), "https://doi.org/10.1038/89044"),
    "tecator": NamedSet(240, 100, (), "https://lib.stat.cmu.edu/datasets/tecator"),
    "tox171": NamedSet(171, 5748, (45, 45, 42, 39), _SCIKIT_FEATURE),
    "warpar10p": NamedSet(130, 2400, (13,) * 10, _SCIKIT_FEATURE),
}
