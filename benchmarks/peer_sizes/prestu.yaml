# PreSTU's defaults: ViT-B/16 at 224 pixels and Flan-T5-base.
task: vqa
model:
  name: prestu
train:
  batch_size: 8
