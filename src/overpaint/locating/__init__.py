"""How well maps show where an image was repainted, and whether context improves them."""
