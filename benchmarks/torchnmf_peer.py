"""Run torchnmf on the arrays in a file, and put its factors and its time in their place."""

import sys
import time

import numpy as np
import torch
from torchnmf.nmf import NMFD

given = dict(np.load(sys.argv[1]))
Y, A, X = (torch.from_numpy(given[name]).contiguous() for name in "YAX")
lags, now = A.shape[2], getattr(time, str(given["clock"]))
torch.set_flush_denormal(True)  # denormal numbers would slow the peer unfairly
for iterations in (2, int(given["iterations"])):  # the first run warms it up
    model = NMFD(W=A.clone(), H=X[None, :, : X.shape[1] - lags + 1].clone())
    began = now()
    model.fit(Y[None], beta=1, tol=-1e9, max_iter=iterations)
    seconds = now() - began
X = np.pad(model.H.detach().numpy()[0], ((0, 0), (0, lags - 1)))
np.savez(sys.argv[1], A=model.W.detach().numpy(), X=X, seconds=seconds)
