# All of CIFAR-10 on a CPU.
dataset: cifar10
training: {model: convnet}
removal:
  percentages: [20, 50, 80]
