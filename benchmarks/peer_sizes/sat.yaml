# The sizes of sgrvinod's tutorial.
task: caption
model:
  name: sat
  attention: soft
  encoder: resnet101
  pretrained: false
  finetune: false
  image_size: 256
  resize: squash
  grid: 14
  summary_token: false
  feature_norm: false
  embedding_size: 512
  hidden_size: 512
  attention_size: 512
  attention_layers: 1
  init_layers: 1
  tie_embeddings: false
  gate: true
  dropout: 0.5
  feature_dropout: 0.0
  label_smoothing: 0.0
  coverage_weight: 1.0
  min_word_count: 1
  max_vocabulary: 2626          # the size of the peer's
  max_training_words: 50
  beam_size: 3
  max_length: 50
  length_penalty: 0.0
train:
  epochs: 10
  batch_size: 32
  schedule: constant
  warmup: 0.0
  clip_norm: 5.0                # the peer clamps each value to 5
  optimizers:
    decoder: {name: adam, lr: 0.0004, weight_decay: 0.0}
