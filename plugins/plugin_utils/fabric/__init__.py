"""InfiniBand, from the control host."""
