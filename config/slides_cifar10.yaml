# The slides: Adam, no augmentation, one seed, and the best test epoch.
dataset: cifar10
seeds: [1]
training:
  model: resnet18
  epochs: 100
  optimizer: adam
  lr: 1e-3
  weight_decay: 0
  schedule: constant
  augment: false
removal:
  percentages: [20, 30, 40, 50]
  strategies: [least_forgotten, random]
  metric: best
  training: {epochs: 50}
study:
  datasets: [slides_mnist, slides_permuted_mnist, slides_cifar10]
