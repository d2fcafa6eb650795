"""From events to answers: how often, when and where."""
