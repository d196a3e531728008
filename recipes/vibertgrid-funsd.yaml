# ViBERTgrid on FUNSD's given segments, in the paper's setting. For a GPU.
# The paper has no FUNSD result.
# Sizes and sample counts are those of the unofficial ViBERTgrid-PyTorch.
task: kie
model:
  name: vibertgrid
  text_encoder: google-bert/bert-base-uncased
  encoder: resnet18d.ra2_in1k
  whole_segments: true
  layout_features: false
  short_sides: [320, 416, 512, 608, 704]
  test_short_side: 512
  long_side: 800
  crop: false
  fpn_size: 256
  roi_size: [7, 7]
  head_size: 1024
  head_norm: batch
  word_dropout: 0.0
  second_on_all_words: false
  random_words: [64, 64]        # guess
  hard_words: [32, 32]
  edge_weight: 0.0
data:
  name: funsd                   # give data.root=PATH
train:
  epochs: 33
  batch_size: 16                # guess: 2 on each of 8 GPUs
  schedule: step
  decay_every: 15
  warmup: 0.09                  # guess: 3 epochs
  clip_norm: null
  optimizers:                   # guess: the rates and SGD's decay
    head: {name: sgd, lr: 0.016, weight_decay: 0.0005}
    cnn: {name: sgd, lr: 0.016, weight_decay: 0.0005}
    text: {name: adamw, lr: 0.00002, weight_decay: 0.01}
