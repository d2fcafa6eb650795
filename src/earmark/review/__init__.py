"""The page of `earmark review`, and its server.

`session` joins the parts. The recordings are a `library`, shown by `spectrograms` and heard through
`playback`. `labels` holds what is known, of which the `table` is written. The `learner` has a
`worker` train on `excerpts` and search, and keeps the `finds`. `precision` draws random samples of
those, and `exports` packs them. `routes`, `guard` and `serving` are the web side; `static` is the
page. Times and frequencies are those of the files, as an editor shows them.
"""
