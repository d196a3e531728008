# PreSTU on ST-VQA, in the paper's setting. For GPUs.
task: vqa
model:
  name: prestu.mt5-base         # add model.init=RUN, a run of prestu-cc15m
  resolution: 640               # unconfirmed
data:
  name: stvqa                   # give data.root=PATH
  words: ocr                    # the engine of pre-training; none leaves only the image
train:
  max_steps: 10000
  batch_size: 256               # unconfirmed
  accumulate: 8                 # for memory; it does not change the update
  schedule: linear              # guess, as are the steps and the rates
  warmup: 0.05
  clip_norm: 1.0
  eval_every: 500
  metric: anls
  optimizers:                   # Adafactor is unconfirmed
    text: {name: adafactor, lr: 0.001, weight_decay: 0.0}
    embeddings: {name: adafactor, lr: 0.001, weight_decay: 0.0}
    positions: {name: adafactor, lr: 0.001, weight_decay: 0.0}
    projection: {name: adafactor, lr: 0.001, weight_decay: 0.0}
    vit: {name: adafactor, lr: 0.001, weight_decay: 0.0}
