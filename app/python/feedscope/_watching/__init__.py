"""Hooks into a script's own DataLoader, and measures it."""
