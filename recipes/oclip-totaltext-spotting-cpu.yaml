# A spotter for curved text, from a run of oclip-totaltext-cpu on the same data.
task: spotting
model:
  name: oclip                   # add init: RUN
  frozen_stride: 32             # only the neck, the detector's heads and the reader learn
  crop_size: 256
  zoom_range: [0.6, 1.3]
  zooms: [1.0]
data:
  name: totaltext               # give data.root=PATH
  protocol: iou
train:
  max_steps: 7000
  batch_size: 6
  schedule: linear
  eval_after: 1.0
