# Finds LibTorch.
