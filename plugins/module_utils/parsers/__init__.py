"""Readers of tool output. A reading says what the tool said; the checks decide what that proves."""
