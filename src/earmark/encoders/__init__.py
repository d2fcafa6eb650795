"""Pretrained encoders, which turn a stretch of audio into a vector.

`loading` finds one by its name and checks its revision. Each family has a module: `whisper`,
`wav2vec2`, `spectrogram_transformer` and `clap` run on PyTorch, and `onnx_file` and `tflite_file`
without it. A family's libraries are imported only when it is used.
"""
