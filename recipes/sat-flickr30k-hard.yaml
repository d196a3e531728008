# Show-Attend-Tell on Flickr30k with hard attention, in the paper's setting. For a GPU.
# guess: the sizes are those of the authors' soft COCO model.
task: caption
model:
  name: sat
  attention: hard
  encoder: vgg19.tv_in1k
  encoder_stage: -2             # guess: conv5_4, 14 x 14 x 512
  resize: crop                  # guess
  grid: null
  feature_norm: false
  embedding_size: 512
  hidden_size: 1800
  attention_size: 512
  attention_layers: 2
  init_layers: 2
  tie_embeddings: false
  dropout: 0.5
  feature_dropout: 0.0
  label_smoothing: 0.0
  reinforce_weight: 0.1
  entropy_weight: 0.002
  min_word_count: 1
  max_vocabulary: 10000
  beam_size: 1
  length_penalty: 0.0
data:
  name: flickr30k               # give data.root=PATH, with Karpathy's dataset_flickr30k.json
train:
  epochs: 100                   # guess: early stopping ends the run
  batch_size: 64
  schedule: constant
  warmup: 0.0
  clip_norm: null
  metric: bleu4
  eval_every: 2000
  patience: 10
  optimizers:
    decoder: {name: adam, lr: 0.0002, weight_decay: 0.0}
