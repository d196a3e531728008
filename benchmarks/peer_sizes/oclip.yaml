# The sizes of oCLIP's official RN50 configuration.
task: masked-chars
model:
  name: oclip
  encoder: resnet50_clip_gap
  pretrained: false
  frozen_stride: 0
  batch_statistics: true
  resolution: [512, 512]
  width: 384
  heads: 8
  text_width: 64
  text_layers: 6
  decoder_layers: 6
  word_length: 25
  max_words: 32
  official_norm: true
  recolour: 0
train:
  epochs: 1
  batch_size: 2
  schedule: cosine
  clip_norm: null
  optimizers:
    head: {name: adamw, lr: 0.0001, weight_decay: 0.1, square_decay: 0.999}
    backbone: {name: adamw, lr: 0.0001, weight_decay: 0.1, square_decay: 0.999}
    last_stage: {name: adamw, lr: 0.0001, weight_decay: 0.1, square_decay: 0.999}
    embeddings: {name: adamw, lr: 0.0001, weight_decay: 0.1, square_decay: 0.999}
