# DBNet for small text, on ICDAR 2015 or your own samples. The backbone is ImageNet's ResNet-18.
task: detection
model:
  name: oclip                   # add backbone: RUN to start from oCLIP's pre-training
  frozen_stride: 2
  text_height: 22
  zoom_range: [0.65, 1.35]
  zooms: [0.8, 1.0]
  rotation: 10
data:
  name: icdar2015               # give data.root=PATH
  protocol: iou
train:
  max_steps: 4000
  batch_size: 6                 # images, each of which gives two crops
  schedule: linear
  warmup: 0.02
  eval_every: 4000
