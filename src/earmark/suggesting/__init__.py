"""Active learning: which sounds to ask a person about.

The model's finds and some `lookalikes` that it missed are the candidates. A `shortlist` of them
is listened to again, and `selection` picks those whose verdicts would say most about the rest.
"""

from earmark.suggesting.choosing import Found, choose, suggest_each

__all__ = ["Found", "choose", "suggest_each"]
