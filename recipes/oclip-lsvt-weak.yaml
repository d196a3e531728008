# oCLIP's pre-training on LSVT's 400,000 weakly labelled images, in the official setting. For GPUs.
task: masked-chars
model:
  name: oclip
  encoder: resnet50_clip_gap
  pretrained: false
  resolution: [512, 512]
  text_width: 384
  recolour: 0
data:
  name: lsvt-weak               # give data.root=PATH
train:
  epochs: 100
  batch_size: 256               # the official code's; the paper's may be 640
  schedule: cosine
  warmup: 0.064                 # 10,000 steps
  clip_norm: null
  optimizers:
    head: {name: adamw, lr: 0.0001, weight_decay: 0.1, square_decay: 0.999}
    backbone: {name: adamw, lr: 0.0001, weight_decay: 0.1, square_decay: 0.999}
    last_stage: {name: adamw, lr: 0.0001, weight_decay: 0.1, square_decay: 0.999}
    embeddings: {name: adamw, lr: 0.0001, weight_decay: 0.1, square_decay: 0.999}
