# Show-Attend-Tell on Flickr8k, for two cores. Its encoder is SigLIP, not the paper's VGG-19.
task: caption
model:
  name: sat
  attention: soft
  encoder: google/siglip-base-patch16-224
data:
  name: flickr8k                # give data.root=PATH; a .jsonl file of your own works too
train:
  epochs: 8
  max_steps: 4000               # caps the time on a larger set
  batch_size: 64
