# Choices only. The keys and their defaults are generated from the code: see `fsevo --cfg`.
defaults:
  - generated
  - _self_
  - data: null
  - executor: local
  - preprocess: standard
  - assess: nested
  - encoding: null
  - filter: null
  - initializer: null
  - selection: null
  - crossover: null
  - mutation: null
  - algorithm: null
  - classifier: null
  - fitness: null
  - evaluator: null
  - decision: null
  - experiment: null

plugins: []
seed: 0
verbose: 1
report: true
