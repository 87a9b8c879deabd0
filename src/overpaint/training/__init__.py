"""Training `trace` on real photos and what autoencoders make of them."""
