"""Prefect flows. Each reads like its pipeline, and only they write the database."""
