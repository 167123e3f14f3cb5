# @package _global_
# New-GASVM (Mohamad, Deris, Yatim and Othman): GASVM with a list of max_features column indices.
defaults:
  - gasvm
  - _self_

encoding: {name: index, fixed_length: true}
max_features: 50
