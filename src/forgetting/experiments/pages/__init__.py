"""The label audit and the pruning advice, each as one offline page."""
