"""PyTorch's tensors. A call enters through `library`, which asks `tracers` who is following it, and
then goes to `operators`, to `conversions`, to `lists` or straight to `memory`."""
