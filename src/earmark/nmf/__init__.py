"""The methods lrm-nmd and exemplar-nmf, and the engines under them."""
