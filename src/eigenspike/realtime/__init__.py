"""Sorting a live stream with a fitted model."""
