extends: pretrained
description: All of YAMNet (AudioSet) with a fitted head, for people who have 4 MB
max_clip_seconds: 10
model: whole_yamnet
training:
  work: {epochs: 0}  # The head is fitted in closed form.
  learning_rate: 1e-3
budget: none
