# oCLIP's pre-training on your own photos, from ImageNet's ResNet-18. Words need no positions.
task: masked-chars
model:
  name: oclip
  frozen_stride: 2
  resolution: [384, 384]
  width: 128
  heads: 4
  text_layers: 2
  decoder_layers: 2
  pool_residual: true
data:
  name: null                    # give data.root=PATH: samples with words, or images for OCR
train:
  max_steps: 1550
  batch_size: 12
  schedule: linear
  clip_norm: 1.0
  eval_after: 1.0
  optimizers:
    backbone: {lr: 0.001}
    last_stage: {lr: 0.0005}
