# The sizes of ViBERTgrid-PyTorch's example, with ResNet-18.
task: kie
model:
  name: vibertgrid
  text_encoder: google-bert/bert-base-uncased
  encoder: resnet18.a1_in1k
  pretrained: false             # true would freeze the batch statistics, which the peer does not
  date_order: dmy
  layout_features: false
  window: 510
  window_overlap: 0.0
  short_sides: [512]
  test_short_side: 512
  long_side: 800
  crop: false
  fpn_size: 256
  roi_size: [7, 7]
  head_size: 1024
  head_norm: batch
  dropout: 0.1
  word_dropout: 0.0
  second_on_all_words: true     # as the peer's "simp" head
  random_words: [16, 16]
  hard_words: [32, 32]
  edge_weight: 0.0
  auxiliary_weight: 1.0
  random_pixels: [256, 512, 256]
  hard_pixels: [256, 256]
train:
  epochs: 1
  batch_size: 2
  schedule: step
  decay_every: 15
  warmup: 0.0
  clip_norm: null
  optimizers:
    head: {name: sgd, lr: 0.005, weight_decay: 0.005}
    cnn: {name: sgd, lr: 0.005, weight_decay: 0.005}
    text: {name: adamw, lr: 0.00005, weight_decay: 0.01}
