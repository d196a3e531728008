# ViBERTgrid on SROIE's given text, for two cores. Its encoders are smaller than the paper's.
task: kie
model:
  name: vibertgrid
  date_order: dmy
data:
  name: sroie                   # give data.root=PATH
train:
  epochs: 8
  max_steps: 3000               # caps the time on a larger set
  batch_size: 2
  warmup: 0.05
  clip_norm: 1.0
  metric: f1_no_spaces
