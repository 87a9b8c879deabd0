"""The artifact store, and the URLs at which it and the inputs may lie."""
