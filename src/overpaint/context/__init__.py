"""Which objects belong where, as COCO's boxes show it."""
