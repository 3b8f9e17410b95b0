# The paper's recipe: scored without dropout, retrained with it.
dataset: mnist
seeds: [1, 2, 3, 4, 5]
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
  training: {dropout: 0.5}
