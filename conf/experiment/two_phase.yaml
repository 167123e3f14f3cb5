# @package _global_
# Two-phase selection (Vidyavathi): ANNWA screens and ranks, then a GA searches around small networks.
preprocess: {name: minmax}
classifier:
  name: mlp
  init_range: 1.0
  loss: squared
  standardize: false
  decay: 0.0
  # The paper does not specify these three, nor alpha, the split or the operators.
  hidden: 12
  epochs: 50
  learning_rate: 0.1
filter:
  name: annwa
  alpha: 0.8
  networks: 10
  init_range: 1.0
  loss: squared
  standardize: false
  decay: 0.0
  class_weight: null
  hidden: 12
  epochs: 50
  learning_rate: 0.1
encoding: {name: bit}
initializer: {name: ranked, first: 0.8, last: 0.4}
algorithm:
  name: generational
  population: 200
  generations: 400
  crossover_rate: 0.66
  elite: 1
  distinct: false
selection: {name: tournament}
crossover: {name: one_point}
mutation: {name: bit_flip, rate: 0.04}
evaluator: {name: mlp, repeats: 5}
fitness: {name: weighted, score_weight: 10000, zero_weight: 0.5}
scoring: accuracy
cv:
  _target_: sklearn.model_selection.ShuffleSplit
  n_splits: 1
  test_size: 0.33
  random_state: ${seed}
max_evaluations: null
patience: null
assess: {name: holdout}
