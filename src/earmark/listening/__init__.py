"""`earmark listen`: from a live source to events with clock times.

`sources` chooses among `pipes`, `addresses` and `microphone`, which give `pieces`. The `feed` reads
them on a thread and times them on a `clock`. The `listener` finds their events, and cuts `clips`.
"""
