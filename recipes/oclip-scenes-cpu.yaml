# oCLIP teaches a tiny CNN to read generated scenes, from words without boxes. Synthetic data.
task: masked-chars
model:
  name: oclip
  encoder: cnn_pico
  pretrained: false
  resolution: [224, 224]
  width: 128
  heads: 4
  text_layers: 2
  decoder_layers: 2
  word_length: 9
  pool_residual: true
  recolour: 0
data:
  name: scenes
train:
  max_steps: 2500
  batch_size: 32
  schedule: linear
  warmup: 0.02
  clip_norm: 1.0
  eval_every: 500
  optimizers:
    head: {name: muon, lr: 0.002, weight_decay: 0.02}
    backbone: {name: muon, lr: 0.002, weight_decay: 0.02}
    last_stage: {name: muon, lr: 0.002, weight_decay: 0.02}
stages:
  - model.resolution: [64, 32]
    data: {name: scenes, root: null, options: {size: [64, 32], words: [1, 1], longest: 3, test: 0}}
    train: {max_steps: 700, batch_size: 64, schedule: constant}
  - model.resolution: [128, 48]
    data: {name: scenes, root: null, options: {size: [128, 48], words: [1, 1], longest: 8, test: 0}}
    train: {max_steps: 1500, batch_size: 64, schedule: constant}
  - model.resolution: [160, 112]
    data: {name: scenes, root: null, options: {size: [160, 112], words: [2, 4], longest: 8, test: 0}}
    train: {max_steps: 1500, batch_size: 32, schedule: constant}
