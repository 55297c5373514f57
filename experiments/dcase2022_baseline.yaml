extends: dcase2021_baseline
description: The DCASE 2022 baseline, that CNN on clips of 1 s, in int8
clip_seconds: 1
features: {scaling: peak}
model: dcase2022_baseline
training: {batch_size: 64}
export: {precision: int8}
budget: dcase2022
