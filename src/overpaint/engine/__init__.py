"""Reconstruction error: an autoencoder's round trip and a perceptual distance, on the best hardware at hand."""
