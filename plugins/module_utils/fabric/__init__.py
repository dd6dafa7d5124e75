"""InfiniBand, from a subnet manager's host."""
