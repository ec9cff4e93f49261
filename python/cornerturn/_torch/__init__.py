"""PyTorch's tensors. A call enters through `library`, which asks `tracers` who is following it, and
then goes to `operators` or straight to `memory`."""
