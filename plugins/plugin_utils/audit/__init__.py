"""Judges what was collected, control by control, and writes the report."""
