# A small captioner on generated scenes: no download, under two minutes.
task: caption
model:
  name: sat
  encoder: test_resnet          # timm's smallest ResNet, trained here from random weights
  pretrained: false
  finetune: true
  image_size: 64
  embedding_size: 64
  hidden_size: 128
  attention_size: 64
  tie_embeddings: false
  dropout: 0.0
  feature_dropout: 0.0
data:
  name: shapes
train:
  max_steps: 450
  eval_every: 150
  batch_size: 32
  optimizers:
    decoder: {lr: 0.002}
    encoder: {lr: 0.005}
