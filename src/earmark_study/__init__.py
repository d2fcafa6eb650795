"""The studies of the two papers: datasets, classification, detection and the report."""
