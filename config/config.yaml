# Every setting is described in README.md beside this file.
dataset: fashion_sample # or mnist, permuted_mnist, fashion_mnist, cifar10, cifar100, or a path
data_root: data
encoder: null
device: auto
data_seed: 0
seeds: [1, 2, 3]
training: {} # what is unset comes from the model's default recipe
removal:
  percentages: null # 20, 40, 60 and 80 for the curve; steps of 10 for the advice
  strategies: [least_forgotten, random, auto] # named for what goes first
  budget: epochs
  metric: last
  training: {}
noise:
  label_percent: 20
