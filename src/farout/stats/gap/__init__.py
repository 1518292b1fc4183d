"""The kernels of the default rule: gaps, the tails that may explain them, and codes."""
