extends: trident_a
description: Trident ResNet B with temporal crops (row 3)
model: {name: trident_resnet_b, l2: 5e-4}
