"""A user's file with a plugin of each kind. Each records the id of its calling process."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import Normalizer

import fsevo


def record_call(kind):
    Path(__file__).with_name(f"{kind}.{os.getpid()}").touch()


def register_custom(cls):
    return fsevo.register(cls.__name__.lower(), "custom")(dataclass(frozen=True)(cls))


@register_custom
class Encoding:
    genome, crossover, mutation = "mask", "custom", "custom"

    def random(self, space, rng):
        return rng.random(space.n_units) < 0.3

    def encode(self, units, space):
        return np.isin(np.arange(space.n_units), units)

    def decode(self, genome):
        record_call("encoding")
        return np.flatnonzero(genome)


@register_custom
class Filter:
    def importances(self, problem, rng):
        record_call("filter")
        return problem.X.std(axis=0)


@register_custom
class Initializer:
    def genomes(self, count, space, rng):
        record_call("initializer")
        return [space.encoding.random(space, rng) for _ in range(count)]


@register_custom
class Selection:
    def select(self, population, count, rng):
        record_call("selection")
        return [population[index] for index in rng.integers(len(population), size=count)]


@register_custom
class Crossover:
    def cross(self, first, second, space, rng):
        record_call("crossover")
        return first | second, first & second


@register_custom
class Mutation:
    def mutate(self, genome, space, rng):
        record_call("mutation")
        return genome ^ (rng.random(len(genome)) < 0.2)


@register_custom
class Algorithm:
    population: int = 4

    def ask(self, state, toolbox):
        record_call("algorithm")
        if state is None:
            return toolbox.first_genomes(self.population)
        return toolbox.breed(state, self.population, crossover_rate=1, distinct=True)

    def tell(self, state, scored, toolbox):
        return scored


class Model(GaussianNB):
    def fit(self, X, y):
        record_call("classifier")
        return super().fit(X, y)


@register_custom
class Classifier:
    def build(self, task):
        return Model()


@register_custom
class Fitness:
    def value(self, evaluation, units, space):
        record_call("fitness")
        return evaluation.score


@register_custom
class Evaluator:
    priority, releases_gil = 1, False

    def accepts(self, job):
        return isinstance(job.estimator, Model)

    def prepare(self, job):
        def evaluate_subset(subset):
            record_call("evaluator")
            X, y, folds = job.problem.X[:, subset], job.problem.y, job.problem.folds
            return fsevo.Evaluation(cross_val_score(job.estimator, X, y, cv=folds).mean())

        return lambda subsets: list(map(evaluate_subset, subsets))


@register_custom
class Decision:
    def decide(self, searcher):
        record_call("decision")
        return fsevo.Choice(searcher.run_search(is_final=True))


@register_custom
class Preprocess:
    def build(self):
        record_call("preprocess")
        return Normalizer().set_output(transform="pandas")
