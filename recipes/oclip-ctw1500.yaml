# PSENet on CTW1500, as in oCLIP's paper. For GPUs.
task: detection
model:
  name: oclip
  encoder: resnet50_clip_gap
  pretrained: false             # add model.backbone=RUN, of oclip-synthtext
  detector: psenet
  shrink: 0.4
  crop_size: 736
  neck_size: 256
  map_stride: 1
  balance_words: false
  gap_weight: 1
  min_height: 8
  short_side: 736               # guess
  zoom_range: [0.5, 3.0]
  zooms: [1.0]
  crops: 1
data:
  name: ctw1500                 # give data.root=PATH
train:
  epochs: 600
  batch_size: 16
  schedule: step
  decay_every: 200
  warmup: 0
  clip_norm: null
  eval_every: 2000
  optimizers:
    head: {name: adam, lr: 0.0001, weight_decay: 0.0, square_decay: 0.999}
    backbone: {name: adam, lr: 0.0001, weight_decay: 0.0, square_decay: 0.999}
    last_stage: {name: adam, lr: 0.0001, weight_decay: 0.0, square_decay: 0.999}
    embeddings: {name: adam, lr: 0.0001, weight_decay: 0.0, square_decay: 0.999}
