# A tiny spotter for generated scenes, in minutes. Synthetic data.
task: spotting
model:
  name: oclip                   # add backbone: RUN, of oclip-scenes-cpu, to start from oCLIP
  encoder: cnn_pico
  pretrained: false
  neck_size: 64
  reader_size: 144
  crop_size: 224
  crops: 1
  zoom_range: [0.8, 1.1]
  zooms: [1.0]
  rotation: 5
  recolour: 0
data:
  name: scenes
train:
  max_steps: 700
  batch_size: 8
  schedule: linear
  eval_after: 1.0
  optimizers:
    last_stage: {name: muon, lr: 0.003}
