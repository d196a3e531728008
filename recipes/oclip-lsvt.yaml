# PSENet on LSVT's fully labelled images, after its weak ones. For GPUs.
task: detection
model:
  name: oclip
  encoder: resnet50_clip_gap
  pretrained: false             # add model.backbone=RUN, of oclip-lsvt-weak
  detector: psenet
  shrink: 0.4
  crop_size: 736
  neck_size: 256
  map_stride: 1
  balance_words: false
  gap_weight: 1
  min_height: 8
  short_side: 960               # guess
  zoom_range: [0.5, 3.0]
  zooms: [1.0]
  crops: 1
data:
  name: lsvt                    # give data.root=PATH
train:
  epochs: 60                  # guess
  batch_size: 16
  schedule: step
  decay_every: 20
  warmup: 0
  clip_norm: null
  eval_every: 2000
  optimizers:
    head: {name: adam, lr: 0.0001, weight_decay: 0.0, square_decay: 0.999}
    backbone: {name: adam, lr: 0.0001, weight_decay: 0.0, square_decay: 0.999}
    last_stage: {name: adam, lr: 0.0001, weight_decay: 0.0, square_decay: 0.999}
    embeddings: {name: adam, lr: 0.0001, weight_decay: 0.0, square_decay: 0.999}
