extends: trident_a_specaug
description: Trident ResNet B with crops and SpecAugment (row 4)
model: {name: trident_resnet_b, l2: 5e-4}
