# SPLITOCR teaches a tiny PreSTU to read generated scenes, from random weights. Synthetic data.
task: splitocr                  # or ocr, the plain objective
model:
  name: prestu.pico
data:
  name: scenes
train:
  max_steps: 3400
  batch_size: 16
  schedule: linear
  warmup: 0.02
  clip_norm: 1.0
  eval_every: 1700
  optimizers:
    text: {name: muon, lr: 0.002, weight_decay: 0.02}
    vit: {name: muon, lr: 0.002, weight_decay: 0.02}
    projection: {name: muon, lr: 0.002, weight_decay: 0.02}
    embeddings: {lr: 0.02, square_decay: 0.98}
    positions: {lr: 0.06, square_decay: 0.98}
stages:                         # on whole scenes alone, attention would not find the letters in time
  - model.resolution: [64, 32]
    data: {name: scenes, root: null, options: {size: [64, 32], words: [1, 1], longest: 3, test: 0}}
    train: {max_steps: 800, batch_size: 64, schedule: constant}
  - model.resolution: [128, 48]
    data: {name: scenes, root: null, options: {size: [128, 48], words: [1, 1], longest: 8, test: 0}}
    train: {max_steps: 1000, batch_size: 48, schedule: constant}
  - model.resolution: [112, 80]
    data: {name: scenes, root: null, options: {size: [112, 80], words: [2, 3], longest: 4, test: 0}}
    train: {max_steps: 700, batch_size: 48, schedule: constant}
  - model.resolution: [160, 112]
    data: {name: scenes, root: null, options: {size: [160, 112], words: [2, 4], longest: 8, test: 0}}
    train: {max_steps: 1400, batch_size: 32, schedule: constant}
