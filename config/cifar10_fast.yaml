# The paper's removal curve on all of CIFAR-10, with a network that a GPU trains in seconds.
dataset: cifar10
training: {model: resnet9}
removal:
  percentages: [10, 30, 50, 70]
  strategies: [least_forgotten, random]
