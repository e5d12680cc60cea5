"""Requests, and the sampler that answers them."""
