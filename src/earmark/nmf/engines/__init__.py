"""The factorisation engines: arrays in, arrays out."""
