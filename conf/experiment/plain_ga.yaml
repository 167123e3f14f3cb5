# @package _global_
# A textbook GA on the cross-validated score, without the filter's prior or the smooth fitness.
encoding: {name: bit}
filter: {name: none}
initializer: {name: random}
algorithm: {name: generational, elite: 1, distinct: false}
classifier: {name: kernel_ridge, intercept: true}
fitness: {name: score}
patience: null
