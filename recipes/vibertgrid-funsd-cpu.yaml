# ViBERTgrid on FUNSD's given segments, for two cores. Its encoders are smaller than the paper's.
task: kie
model:
  name: vibertgrid
  whole_segments: true
  short_sides: [320, 352, 384]
  test_short_side: 352
  hard_words: [256, 512]        # with random_words: every segment of a page
  random_words: [256, 256]
data:
  name: funsd                   # give data.root=PATH
train:
  epochs: 12
  max_steps: 3000               # caps the time on a larger set
  batch_size: 2
  warmup: 0.05
  clip_norm: 1.0
  eval_after: 0.6               # on fifteen forms, a half-trained model can win by luck
