"""earmark from Python, on synthetic recordings that this script makes for itself.

Run it with `python examples/tour.py`, or cell by cell in an editor or a notebook. It works in a
new temporary folder, and prints where that is.
"""

# %% Make two sites' recordings. With your own, you would have no `truth`, only a few marks.
import os
import tempfile

import pandas as pd
import soundfile

import earmark
from earmark import synthetic

os.chdir(folder := tempfile.mkdtemp(prefix="earmark-tour-"))
early = synthetic.write_recordings("labelling", hours=2, seed=1)
truth = pd.DataFrame(synthetic.write_recordings("survey", hours=3, seed=2))

# %% Train on three marks of each class.
marks = pd.DataFrame(synthetic.first_of_each(early, 3))
model = earmark.train(marks)
print(marks, model.classes, sep="\n")

# %% Ask which finds are most worth a verdict, and learn from the answers.
asked = model.suggest("labelling", count=10, labels=marks)


def is_right(find: pd.Series) -> bool:
    """You would listen. Here the generator's own list of calls answers."""
    return any(
        (call.filename, call.event_label) == (find.filename, find.event_label)
        and abs(call.onset - find.onset) < 0.2
        for call in early
    )


verdicts = asked.assign(present=[is_right(find) for _, find in asked.iterrows()])
model = earmark.train(pd.concat([marks, verdicts], ignore_index=True))
model.save("sounds.earmark")

# %% Find the calls in recordings that training never heard, and compare them with the truth.
model = earmark.load("sounds.earmark")
events = model.detect("survey")
scores = earmark.score(truth, events, per_class=True)
print(scores.to_string(index=False))

# %% Count them by site and hour. The start times come from the files' names.
counts = earmark.summarize(events, "survey", by="hour")
print(counts.pivot_table("events", ["site", "start"], "event_label", "sum"))

# %% Draw. In a notebook, a figure on the last line of a cell shows itself.
recording = truth.filename[0]
earmark.plot(recording, events, truth).savefig("events.png")
doubtful_too = model.detect("survey", threshold=0.05)
earmark.plot_precision_recall(truth, doubtful_too).savefig("thresholds.png")

# %% Listen live: push samples as they arrive, and get each event soon after it ends.
samples, rate = soundfile.read(recording)
stream = model.stream(rate)
live = [stream.push(samples[start : start + rate]) for start in range(0, len(samples), rate)]
live = pd.concat([*live, stream.flush()], ignore_index=True)
print(live)

print(f"The model and the pictures are in {folder}")
