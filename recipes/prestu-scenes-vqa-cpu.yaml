# Fine-tunes the tiny PreSTU on questions about generated scenes. Synthetic data.
task: vqa
model:
  name: prestu.pico             # add model.init=RUN, a run of prestu-scenes-cpu
  max_output_tokens: 16
data:
  name: scenes
  words: given                  # the scene's own; none leaves only the image
train:
  max_steps: 900
  batch_size: 16
  schedule: linear
  warmup: 0.05
  clip_norm: 1.0
  optimizers:
    text: {name: muon, lr: 0.002, weight_decay: 0.02}
    vit: {name: muon, lr: 0.001, weight_decay: 0.02}
    projection: {name: muon, lr: 0.001, weight_decay: 0.02}
    embeddings: {lr: 0.02, square_decay: 0.98}
    positions: {lr: 0.06, square_decay: 0.98}
