# The paper's recipe, which is resnet18's default: scored without cutout, retrained with it.
dataset: cifar100
seeds: [1, 2, 3, 4, 5]
training: {model: resnet18}
removal:
  percentages: [10, 20, 30, 40, 50, 60]
  strategies: [least_forgotten, random]
  training: {cutout: 16}
study:
  small: {model: convnet}
  large: {model: wrn28_10}
