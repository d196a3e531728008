# DBNet for curved text, on Total-Text or your own samples. The backbone is ImageNet's ResNet-18.
task: detection                 # or spotting
model:
  name: oclip                   # add backbone: RUN to start from oCLIP's pre-training
  frozen_stride: 2
  rotation: 30
data:
  name: totaltext               # give data.root=PATH
  protocol: iou
train:
  max_steps: 6000
  batch_size: 6                 # images, each of which gives two crops
  schedule: linear
  warmup: 0.02
  eval_every: 2000
  eval_after: 0.5
