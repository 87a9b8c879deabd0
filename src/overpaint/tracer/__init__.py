"""The networks of `trace`, their weights file, and how their readings combine."""
