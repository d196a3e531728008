# PreSTU on your own samples, for two cores. Set task to vqa, caption, kie or splitocr.
task: vqa
model:
  name: prestu.flan-small
data:
  root: null                    # give data.root=PATH
train:
  epochs: 5
  max_steps: 2000               # caps the time on a larger set
  batch_size: 8
  schedule: linear
  warmup: 0.05
  clip_norm: 1.0
