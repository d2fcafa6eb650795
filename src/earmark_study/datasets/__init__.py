"""The corpora that the studies run on."""
