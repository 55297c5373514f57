extends: cp_mobile_2023
description: That system's quantisation-aware second stage; set training.start_from
training:
  epochs: 20
  learning_rate: 5e-5
  schedule: {rise: 0, hold: 0.05, fall: 0.8, final_factor: 0.1}
compression: {quantization_aware: true}
export: {precision: int8}
