// The rows of the table that a verdict on a find becomes.

/** `answer` is "yes", "no" or "unsure", or else `{other}` with the name of the true class. */
export function verdictRows({ label, onset, offset, low, high }, answer, sampled = false) {
  const row = { label, onset, offset, low, high, sampled };
  if (!answer.other) return [{ ...row, present: answer }];
  if (answer.other === label) return [{ ...row, present: "yes" }];
  // The band was that of the wrong class.
  return [
    { ...row, present: "no" },
    { ...row, label: answer.other, present: "yes", low: null, high: null },
  ];
}

export const ANSWERS = [
  { answer: "yes", key: "y", caption: "Right", text: "It is this class" },
  { answer: "no", key: "n", caption: "Wrong", text: "It is not this class" },
  { answer: "unsure", key: "u", caption: "Unsure", text: "Cannot tell; do not ask again" },
];
