"""The default method. `method.py` lists its stages, and docs/methods.md explains them.

Spectrograms are frames × 48 bands of magnitude. Times are counted in frames, so that a bat's call
and a whale's look alike once `resolution` has chosen the hop. A span is (start, stop), with `stop`
excluded. An array of events has a row of (start, stop, class) for each.
"""
