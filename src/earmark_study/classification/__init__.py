"""The classification study of Vuegen et al."""
