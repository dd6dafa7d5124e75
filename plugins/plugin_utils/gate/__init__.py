"""The gate: from evidence to verdicts, and from verdicts to orders for Slurm."""
