# @package _global_
# GASVM (Mohamad, Deris, Yatim and Othman): a steady-state GA, a bit per column, around an RBF SVM.
preprocess: {name: minmax, range: [-1, 1]}
encoding: {name: bit}
filter: {name: none}
initializer: {name: random}
algorithm:
  name: steady_state
  population: 100
  generations: 10
  replacement: 0.8
  crossover_rate: 0.7
  distinct: false
selection: {name: roulette}
crossover: {name: two_point}
mutation: {name: gaussian, rate: 0.01}
classifier: {name: svm, C: 100, gamma: auto}
fitness: {name: score}
scoring: accuracy
cv: loo
max_evaluations: null
patience: null
