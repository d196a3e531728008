# DBNet on ICDAR 2015, as MMOCR trains it from oCLIP. For GPUs.
task: detection
model:
  name: oclip
  encoder: resnet50_clip_gap
  pretrained: false             # add model.backbone=RUN, of oclip-synthtext
  detector: dbnet
  shrink: 0.4
  learn_growth: false
  crop_size: 640
  neck_size: 256
  map_stride: 1
  balance_words: false
  gap_weight: 1
  min_height: 8
  short_side: 736
  zoom_range: [0.5, 3.0]
  zooms: [1.0]
  crops: 1
data:
  name: icdar2015               # give data.root=PATH
train:
  epochs: 1200
  batch_size: 16
  schedule: linear              # for a polynomial of power 0.9
  warmup: 0.083
  clip_norm: null
  eval_every: 2000
  optimizers:
    head: {name: sgd, lr: 0.002, weight_decay: 0.0001}
    backbone: {name: sgd, lr: 0.002, weight_decay: 0.0001}
    last_stage: {name: sgd, lr: 0.002, weight_decay: 0.0001}
    embeddings: {name: sgd, lr: 0.002, weight_decay: 0.0001}
