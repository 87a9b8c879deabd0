"""Where and how the flows run: the Prefect server, shards, local workers and Ray."""
