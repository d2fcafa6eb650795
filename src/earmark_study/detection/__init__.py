"""The detection study of Gemmeke et al."""
