# PreSTU on SROIE's given text, for two cores: Flan-T5-small, with 49 image tokens from ViT-Tiny.
task: kie
model:
  name: prestu.flan-small
  resolution: 112
  date_order: dmy
  dropout: 0.0
data:
  name: sroie                   # give data.root=PATH
train:
  epochs: 3
  max_steps: 1500               # caps the time on a larger set
  batch_size: 2
  schedule: linear
  warmup: 0.05
  clip_norm: 1.0
