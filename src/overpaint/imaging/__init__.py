"""Pictures: decoding them, their masks and boxes, and what they say of themselves."""
