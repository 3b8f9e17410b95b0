# The slides: one seed, no dropout, and the best test epoch.
dataset: permuted_mnist
seeds: [99]
training:
  model: cnn
  epochs: 200
  batch_size: 64
  lr: 0.01
  momentum: 0.5
  nesterov: false
  weight_decay: 0
  schedule: constant
removal:
  percentages: [20, 40, 60, 80, 90, 95]
  strategies: [least_forgotten, random]
  metric: best
