# PreSTU's SPLITOCR pre-training on CC3M and CC12M, in the paper's setting. For GPUs.
task: splitocr                  # or ocr; then vqa or caption as a second stage, by model.init
model:
  name: prestu.mt5-base
  resolution: 640               # unconfirmed
data:
  name: webdataset              # give data.root=PATH, a folder with both sets' shards
  share: 1.0                    # the paper also tries 0.01, 0.03, 0.1 and 0.3
train:
  max_steps: 100000
  batch_size: 256               # unconfirmed
  accumulate: 8                 # for memory; it does not change the update
  schedule: linear              # guess, as are the steps and the rates
  warmup: 0.05
  clip_norm: 1.0
  eval_every: 5000
  optimizers:                   # Adafactor is unconfirmed
    text: {name: adafactor, lr: 0.001, weight_decay: 0.0}
    embeddings: {name: adafactor, lr: 0.001, weight_decay: 0.0}
    positions: {name: adafactor, lr: 0.001, weight_decay: 0.0}
    projection: {name: adafactor, lr: 0.001, weight_decay: 0.0}
    vit: {name: adafactor, lr: 0.001, weight_decay: 0.0}
