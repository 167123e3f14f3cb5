from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.svm import SVC

import fsevo
from fsevo import EvolutionarySelector, InputError, registry

PLUGIN_TEMPLATE = """
from dataclasses import dataclass
import fsevo

@fsevo.register("filter", "journal_test_dispersion")
@dataclass(frozen=True)
class Dispersion:
    def importances(self, problem, rng):
        return problem.X.{}(axis=0)
"""


@pytest.fixture
def selector(tmp_path):
    return EvolutionarySelector(
        filter="anova", max_evaluations=300, journal=tmp_path / "journal", random_state=0
    )


@pytest.mark.parametrize("fraction", [0.001, 0.1, 0.5, 1])
def test_resume_from_truncated_journal_gives_identical_history(
    make_data, spy_evaluator, selector, fraction
):
    expected = selector.set_params(evaluator=spy_evaluator).fit(*make_data()).history_
    complete = selector.journal.read_bytes()
    truncated = complete[: int(len(complete) * fraction)]
    selector.journal.write_bytes(truncated)
    spy_evaluator.subsets.clear()
    pd.testing.assert_frame_equal(selector.fit(*make_data()).history_, expected, check_exact=True)
    assert len(spy_evaluator.subsets) == 300 - max(0, truncated.count(b"\n") - 1)
    assert selector.journal.read_bytes() == complete


def test_resume_without_random_state_reuses_journal_seed(make_data, selector):
    expected = selector.set_params(random_state=None).fit(*make_data()).history_
    pd.testing.assert_frame_equal(
        selector.set_params(n_jobs=2).fit(*make_data()).history_, expected
    )


@pytest.mark.parametrize(
    ("change", "setting_name"),
    [
        ({"max_features": 4}, "max_features"),
        ({"random_state": 1}, "random_state"),
        ({"estimator__C": 2}, "estimator"),
        ({"algorithm": replace(fsevo.plugin("algorithm", "generational"), elite=1)}, "algorithm"),
        ({"scoring": lambda model, X, y: 1}, "scoring"),
    ],
)
def test_resume_rejects_changed_settings(make_data, selector, change, setting_name):
    selector.set_params(estimator=SVC(), max_evaluations=5).fit(*make_data())
    original = selector.journal.read_bytes()
    with pytest.raises(InputError, match=f"settings changed .*{setting_name}"):
        selector.set_params(**change).fit(*make_data())
    assert selector.journal.read_bytes() == original


def test_resume_rejects_changed_data(make_data, selector):
    X, y = make_data()
    selector.fit(X, y)
    with pytest.raises(InputError, match=r"data changed \(target\)"):
        selector.fit(X, 1 - y)
    X[7, 7] += 1e-9
    with pytest.raises(InputError, match=r"data changed \(table\)"):
        selector.fit(X, y)


def test_resume_rejects_changed_plugin_code(make_data, selector, tmp_path, monkeypatch):
    for method in ("std", "var"):
        filters = {name: registry._classes["filter"][name] for name in ("anova", "none")}
        monkeypatch.setitem(registry._classes, "filter", filters)
        (tmp_path / f"{method}.py").write_text(PLUGIN_TEMPLATE.format(method))
        registry.load_file(tmp_path / f"{method}.py")
        if method == "std":
            selector.set_params(filter="journal_test_dispersion").fit(*make_data())
    with pytest.raises(InputError, match=r"plugin code changed \(filter\)"):
        selector.fit(*make_data())


def test_resume_after_upgrade_restarts_only_if_settings_changed(make_data, selector, monkeypatch):
    X, y = make_data()
    selector.set_params(estimator=SVC()).fit(X, y)
    original, outdated = selector.journal.read_bytes(), Path(f"{selector.journal}.outdated")
    monkeypatch.setattr("fsevo.search.journal._get_versions", lambda: {"fsevo": "later"})
    selector.fit(X, y)
    with pytest.raises(InputError, match="data changed"):
        selector.fit(X, 1 - y)
    assert selector.journal.read_bytes() == original and not outdated.exists()

    selector.set_params(estimator=SVC(C=0.01))  # simulates a changed default
    expected = clone(selector).set_params(journal=None).fit(X, y)
    assert selector.fit(X, y).front_.equals(expected.front_)
    assert outdated.read_bytes() == original


def test_fit_does_not_overwrite_non_journal_file(make_data, selector):
    selector.journal.write_text("my notes")
    with pytest.raises(InputError, match="not a journal"):
        selector.fit(*make_data())
    assert selector.journal.read_text() == "my notes"
