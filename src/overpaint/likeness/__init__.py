"""The model of `likeness`: features from frozen networks, a head on them, and its weights file."""
