"""Cached Prefect tasks: thin wrappers that work on one shard of images and write to the store."""
