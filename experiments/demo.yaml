extends: trident_a_specaug
description: A short run of Trident ResNet A on synthetic scenes; needs no data
data: <synthetic>
training:
  epochs: 14
  batch_size: 16
  balance_classes: true
