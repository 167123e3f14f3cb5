"""The contract check for each kind of plugin.

Classifiers, evaluators and decisions are tested on every task that they serve, and the other kinds
on the first.
"""

import math
from collections.abc import Callable, Iterator, Sized
from dataclasses import replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from fsevo import registry
from fsevo.checks import samples
from fsevo.checks.checker import (
    Checker,
    ContractError,
    assert_contract,
    describe_value,
    take_snapshot,
)
from fsevo.core.decision import Choice
from fsevo.core.errors import InputError
from fsevo.core.evaluation import Evaluation, Job
from fsevo.core.protocols import Filter, Preprocess, Variation, with_defaults
from fsevo.core.space import Genome, Space
from fsevo.core.task_inference import get_estimator_task
from fsevo.core.toolbox import Toolbox
from fsevo.executors import make_executor
from fsevo.search.estimators import is_estimator, seed_estimator
from fsevo.search.plan import SEARCH_KINDS, resolve_plugins
from fsevo.search.runner import SearchRunner
from fsevo.selector import EvolutionarySelector

_EXACT_TOLERANCE = 1e-6
_APPROXIMATE_TOLERANCE = 0.05  # an evaluator that declines exact jobs may differ on a row or two


def _check_encoding(plugin: Any, checker: Checker) -> None:
    space = samples.make_space(plugin, samples.list_tasks(plugin)[0])
    for seed, units in enumerate(samples.make_subsets()):
        genome = checker.call_method(plugin.encode, units, space)
        _require_genome("encode", genome, space)
        decoded = checker.call_method(plugin.decode, genome)
        assert_contract(
            np.array_equal(decoded, units), f"decode(encode({units})) returned {decoded}."
        )
        _require_genome("random", checker.call_method(plugin.random, space, seed=seed), space)
    _resolve_default_operators(plugin)  # raises if one is missing or incompatible


def _check_filter(plugin: Any, checker: Checker) -> None:
    problem = samples.make_problem(samples.list_tasks(plugin)[0])
    importances = checker.call_method(plugin.importances, problem, seed=0)
    assert_contract(
        np.shape(importances) == (problem.n_columns,),
        f"importances has the wrong shape: it returned {describe_value(importances)} for "
        f"{problem.n_rows} rows and {problem.n_columns} columns. Return one number per column.",
    )
    importances = np.asarray(importances, dtype=float)
    assert_contract(
        not np.isnan(importances).any(), "importances returned NaN for a finite column."
    )
    if (columns := checker.call_method(with_defaults(Filter, plugin).cut, importances)) is not None:
        columns = np.asarray(columns)
        assert_contract(
            _is_index_array(columns, problem.n_columns) and len(columns),
            f"cut returned {describe_value(columns)}. "
            "Return the indices of the columns to keep (at least one), or None for all.",
        )


def _check_initializer(plugin: Any, checker: Checker) -> None:
    for space in _make_spaces(plugin):
        for count in (2, 7):
            genomes = checker.call_method(plugin.genomes, count, space, seed=count)
            _require_genomes("genomes", genomes, count, space)


def _check_selection(plugin: Any, checker: Checker) -> None:
    space = _make_spaces(plugin)[0]
    genomes = [space.genome(units) for units in samples.make_subsets()[:6]]
    for description, values in {
        "above zero": [0.9, 0.5, 0.7, 0.2, 0.8, 0.6],
        "below zero, as a negated loss is": [-0.9, -0.5, -0.7, -0.2, -0.8, -0.6],
        "zero for all": [0.0] * 6,
        "minus infinity for subsets that failed": [0.9, -math.inf, 0.7, -math.inf, 0.8, 0.6],
    }.items():
        checker.context = f"(Fitness was {description}.)"
        population = [
            samples.make_individual(genome, space, value)
            for genome, value in zip(genomes, values, strict=True)
        ]
        for count in (2, 6, 8):
            parents = checker.call_method(plugin.select, population, count, seed=count)
            assert_contract(
                _has_length(parents, count),
                f"select returned {describe_value(parents)} for count={count} and a population of "
                f"{len(population)}. Return exactly `count`, with repeats where needed.",
            )
            assert_contract(
                all(any(parent is member for member in population) for parent in parents),
                "select must return members of `population`, not copies or indices.",
            )


def _check_crossover(plugin: Any, checker: Checker) -> None:
    for space in _generate_compatible_spaces(plugin, checker):
        for seed, pair in enumerate(pairwise(samples.make_subsets())):
            children = checker.call_method(plugin.cross, *map(space.genome, pair), space, seed=seed)
            _require_genomes("cross", children, 2, space)


def _check_mutation(plugin: Any, checker: Checker) -> None:
    for space in _generate_compatible_spaces(plugin, checker):
        for seed, units in enumerate(samples.make_subsets() * 3):
            child = checker.call_method(plugin.mutate, space.genome(units), space, seed=seed)
            _require_genome("mutate", child, space)


def _check_algorithm(plugin: Any, checker: Checker) -> None:
    def ask_and_tell(space: Space, rng: np.random.Generator) -> list[Genome]:
        operators = _resolve_default_operators(space.encoding)
        toolbox = Toolbox(space, rng, **operators, claim=lambda genome: True)
        state, history = None, []
        for _ in range(4):
            genomes = plugin.ask(state, toolbox)
            assert_contract(
                genomes is not None and len(genomes), "ask must return at least one genome."
            )
            _require_genomes("ask", genomes, len(genomes), space)
            values = [np.cos(space.encoding.decode(genome)).sum() for genome in genomes]
            values[0] = -math.inf  # a failed evaluation
            scored = [
                samples.make_individual(genome, space, value)
                for genome, value in zip(genomes, values, strict=True)
            ]
            history += [(individual, take_snapshot(individual)) for individual in scored]
            state = plugin.tell(state, scored, toolbox)
        if any(take_snapshot(individual) != snapshot for individual, snapshot in history):
            checker.add_failure(
                "It changed a parent: a genome or individual after scoring. Change a copy."
            )
        return [individual.genome for individual, _ in history]

    for space in _generate_compatible_spaces(plugin, checker):
        checker.call_method(ask_and_tell, space, seed=0)


def _check_classifier(plugin: Any, checker: Checker) -> None:
    tasks, errors = samples.list_tasks(plugin), []
    for task in tasks:
        try:
            estimator = plugin.build(task)
        except InputError as error:
            errors.append(str(error))
            continue
        assert_contract(
            is_estimator(estimator),
            f"build returned {describe_value(estimator)}, not an estimator.",
        )
        assert_contract(
            estimator is not plugin.build(task), "build must return a new estimator each time."
        )
        assert_contract(
            get_estimator_task(estimator) in (task, None),
            f"build({task!r}) returned {estimator!r}, which is for another task. "
            "List the tasks that it serves in the class attribute `tasks`.",
        )
        problem = samples.make_problem(task)
        model = seed_estimator(clone(estimator), 0).fit(problem.X, problem.y)
        assert_contract(
            len(model.predict(problem.X)) == problem.n_rows,
            "predict must return one prediction per row.",
        )
    assert_contract(len(errors) < len(tasks), f"build rejects every task. {' '.join(errors)}")


def _check_fitness(plugin: Any, checker: Checker) -> None:
    space, units = _make_spaces(plugin)[0], np.array([1, 4, 7])
    for context, losses in [("", (0.2, 0.6)), ("(The loss was NaN.)", (math.nan,) * 2)]:
        checker.context = context
        better, worse = (
            checker.call_method(plugin.value, Evaluation(score, loss), units, space)
            for score, loss in zip((0.9, 0.6), losses, strict=True)
        )
        assert_contract(
            isinstance(better, Real), f"value returned {describe_value(better)}. Return one number."
        )
        assert_contract(
            not math.isnan(better), "value returned NaN. If the loss is NaN, use the score."
        )
        assert_contract(
            better >= worse, "value is lower for a better evaluation, but the search maximises it."
        )


def _check_decision(plugin: Any, checker: Checker) -> None:
    for task in samples.list_tasks(plugin):
        checker.context = f"(The task was {task}.)"
        problem = samples.make_problem(task)
        selector = EvolutionarySelector(max_features=3, max_evaluations=40, random_state=0)
        plan = selector.plan(problem.X, problem.y)
        with make_executor() as executor:
            choices = [plugin.decide(SearchRunner(plan, executor)) for _ in range(2)]
        assert_contract(
            isinstance(choices[0], Choice),
            f"decide returned {describe_value(choices[0])}. Return a fsevo.Choice.",
        )
        first, second = (choice.result.columns for choice in choices)
        assert_contract(
            1 <= len(first) <= 3,
            f"decide chose {len(first)} columns for max_features=3. "
            "Return a result of searcher.run_search, which enforces the constraints.",
        )
        assert_contract(
            np.array_equal(first, second),
            "decide is not repeatable. Seed any generator from searcher.job.seed.",
        )


def _check_evaluator(plugin: Any, checker: Checker) -> None:
    jobs = list(_generate_accepted_jobs(plugin, checker.estimator))
    assert_contract(
        jobs,
        "It accepts none of the sample jobs, so it is untested. Register its estimator as a "
        "classifier, or call fsevo.checks.check('evaluator', name, estimator=...).",
    )
    subsets = samples.make_subsets()[1:7]
    for job in jobs:
        checker.context = f"(The estimator was {job.estimator!r}.)"
        score_batch = plugin.prepare(job)
        batched = checker.call_method(score_batch, subsets)
        assert_contract(
            len(batched) == len(subsets) and all(isinstance(each, Evaluation) for each in batched),
            f"It returned {describe_value(batched)} for {len(subsets)} subsets. "
            "Return one fsevo.Evaluation per subset.",
        )
        unbatched = [score_batch([subset])[0] for subset in reversed(subsets)]
        if take_snapshot(unbatched[::-1]) != take_snapshot(list(batched)):
            checker.add_failure(
                "A subset's score depends on its batch, so the result would depend on n_jobs. "
                "Seed each subset with job.seed_for(subset), and share no state between subsets."
            )
        tolerance, hint = _APPROXIMATE_TOLERANCE, "Accept only the jobs that it fully supports."
        if job.exact:
            tolerance, hint = _EXACT_TOLERANCE, "If it approximates, decline a job that is `exact`."
        for subset, evaluation in zip(subsets, batched, strict=True):
            model, problem = seed_estimator(clone(job.estimator), job.seed_for(subset)), job.problem
            expected = cross_val_score(
                model, problem.X[:, subset], problem.y, cv=problem.folds, scoring=job.scoring
            ).mean()
            assert_contract(
                abs(evaluation.score - expected) <= tolerance,
                f"It scored columns {subset} at {evaluation.score:.6f}, but cross_val_score "
                f"returns {expected:.6f}. {hint}",
            )


def _check_preprocess(plugin: Any, checker: Checker) -> None:
    transformer = plugin.build()
    assert_contract(
        not isinstance(transformer, type)
        and all(hasattr(transformer, method) for method in ("fit", "transform")),
        f"build returned {describe_value(transformer)}, not a transformer.",
    )
    assert_contract(
        transformer is not plugin.build(), "build must return a new transformer each time."
    )
    fitted = [name for name in vars(transformer) if name.endswith("_") and name[0] != "_"]
    assert_contract(not fitted, f"build returned a fitted transformer: it has {', '.join(fitted)}.")

    problem = samples.make_problem(samples.list_tasks(plugin)[0])
    frame, train = pd.DataFrame(problem.X).add_prefix("x"), problem.folds[0][0]
    inputs = list(frame.columns)

    def fit_and_transform(X_train: pd.DataFrame, X_new: pd.DataFrame) -> Any:
        return plugin.build().fit(X_train, problem.y[train]).transform(X_new)

    expected = checker.call_method(fit_and_transform, frame.iloc[train], frame.copy())
    assert_contract(
        isinstance(expected, pd.DataFrame),
        f"transform returned {describe_value(expected)}. Return a DataFrame, for example by "
        "calling set_output(transform='pandas') in build.",
    )
    assert_contract(
        expected.index.equals(frame.index),
        f"transform changed the rows: it returned {len(expected)} for {len(frame)}. "
        "Keep every row, its order and its index.",
    )
    if checker.failures:  # the comparison below assumes repeatable outputs
        return
    get_required_columns = with_defaults(Preprocess, plugin).get_required_columns
    for indices in (slice(1), slice(-1, None), slice(None, None, 3)):
        outputs = list(expected.columns[indices])
        required = list(checker.call_method(get_required_columns, outputs, inputs))
        checker.context = f"(get_required_columns returned {required} for the outputs {outputs}.)"
        assert_contract(
            set(required) <= set(inputs), "get_required_columns must return only `inputs`."
        )
        actual = fit_and_transform(frame.iloc[train][required], frame[required])
        try:
            pd.testing.assert_frame_equal(actual[outputs], expected[outputs])
        except AssertionError, KeyError:
            raise ContractError(
                "The outputs differ when it is fitted and applied on only the required columns. "
                "Return every input that `outputs` depend on from get_required_columns."
            ) from None


def _generate_accepted_jobs(evaluator: Any, estimator: Any) -> Iterator[Job]:
    """Yield the jobs, with and without `exact`, of each task's first accepted estimator."""
    for task in samples.list_tasks(evaluator):
        for model in samples.generate_estimators(task) if estimator is None else [estimator]:
            job = Job(model, samples.make_problem(task), samples.METRICS[task], requires_loss=True)
            if get_estimator_task(model) in (task, None) and (
                accepted := list(filter(evaluator.accepts, [job, replace(job, exact=True)]))
            ):
                yield from accepted
                break


def _make_spaces(plugin: Any, genome_types: tuple[str, ...] | None = None) -> list[Space]:
    task = samples.list_tasks(plugin)[0]
    return [samples.make_space(each, task) for each in samples.list_encodings(genome_types)]


def _generate_compatible_spaces(plugin: Any, checker: Checker) -> Iterator[Space]:
    """Yield a space for each genome type that `plugin` accepts, and name it in the context."""
    genome_types = with_defaults(Variation, plugin).genomes
    spaces = _make_spaces(plugin, genome_types)
    assert_contract(spaces, f"No encoding has a genome type in genomes={genome_types!r}.")
    for space in spaces:
        checker.context = f"(The encoding was {registry.get_name('encoding', space.encoding)!r}.)"
        if space is not spaces[0] and genome_types is None and not checker.failures:
            supported = (spaces[0].encoding.genome,)
            checker.context += f" To restrict its genome types, add `genomes = {supported!r}`."
        yield space


def _resolve_default_operators(encoding: Any) -> dict[str, Any]:
    defaults = EvolutionarySelector(encoding=encoding).get_params(deep=False)
    plugins = resolve_plugins({kind: defaults[kind] for kind in SEARCH_KINDS})
    return {kind: plugins[kind] for kind in ("initializer", "selection", "crossover", "mutation")}


def _require_genomes(method: str, genomes: Any, count: int, space: Space) -> None:
    assert_contract(
        _has_length(genomes, count),
        f"{method} returned {describe_value(genomes)}. Return exactly {count} genomes.",
    )
    for genome in genomes:
        _require_genome(method, genome, space)


def _require_genome(method: str, genome: Any, space: Space) -> None:
    example = space.genome([0, 1, 2])
    has_fixed_shape = space.genome([0]).shape == example.shape
    assert_contract(
        isinstance(genome, np.ndarray), f"{method} returned {describe_value(genome)}, not an array."
    )
    assert_contract(
        genome.shape == example.shape if has_fixed_shape else genome.ndim == example.ndim,
        f"{method} returned the wrong shape: {describe_value(genome)}, but a genome of the "
        f"encoding is {describe_value(example)}.",
    )
    assert_contract(
        genome.dtype.kind == example.dtype.kind,
        f"{method} returned a genome of {genome.dtype}, but the encoding uses {example.dtype}.",
    )
    units = space.encoding.decode(genome)
    assert_contract(
        _is_index_array(units, space.n_units) and (np.diff(units) > 0).all(),
        f"{method} returned a genome that decodes to {units!r}. That must be an array of sorted, "
        f"distinct unit indices from 0 to {space.n_units - 1}.",
    )


def _has_length(value: Any, length: int) -> bool:
    return isinstance(value, Sized) and len(value) == length


def _is_index_array(values: Any, length: int) -> bool:
    is_integer = isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "iu"
    return is_integer and bool(((values >= 0) & (values < length)).all())


CHECKS: dict[str, Callable[[Any, Checker], None]] = {
    "encoding": _check_encoding,
    "filter": _check_filter,
    "initializer": _check_initializer,
    "selection": _check_selection,
    "crossover": _check_crossover,
    "mutation": _check_mutation,
    "algorithm": _check_algorithm,
    "classifier": _check_classifier,
    "fitness": _check_fitness,
    "evaluator": _check_evaluator,
    "decision": _check_decision,
    "preprocess": _check_preprocess,
}
