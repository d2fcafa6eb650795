"""From scores to events, and from events to metrics and pictures."""
