"""The default method, `earmark`. `method.py` puts the parts together."""
