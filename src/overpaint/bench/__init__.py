"""Benchmarks: labelled datasets in, the ReGap paper's tables and figures out."""
