# Show-Attend-Tell on COCO's val2017 and Flickr8k, for two cores. It makes sat.coco.
# Give data.0.root=FILE, as benchmarks/coco_split.py writes it, and data.1.root=FLICKR8K.
task: caption
model:
  name: sat
  attention: soft
  encoder: google/siglip-base-patch16-224
data:
  - {name: jsonl, weight: 1}
  - {name: flickr8k, weight: 1}
train:
  max_steps: 4000
  eval_every: 500
  batch_size: 64
