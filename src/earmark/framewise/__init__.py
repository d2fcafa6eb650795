"""What methods share that score every frame of a spectrogram."""
