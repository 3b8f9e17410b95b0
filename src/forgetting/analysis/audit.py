import numpy as np


def suspicion(margin):
    return -margin[len(margin) // 2 :].mean(0)


def usual_rival(rival):
    return rival[-1]
