# Show-Attend-Tell. Costs are for all 100 epochs, which early stopping cuts short.
# A figure stands here only where it is confirmed.
texts:
  - &paper "arXiv 1502.03044, as summarised by others."
  - &penalty "The paper's BLEU may lack the brevity penalty."
  - &siglip "The images are copies squashed to 224 x 224."
rows:
  - name: sat-flickr8k-soft
    benchmark: Flickr8k
    setting: soft attention
    chain: [{recipe: sat-flickr8k, data: flickr8k, examples: 3000000, gflop: 2.6}]
    metric: bleu4
    samples: 1000
    figure: 19.5
    source: *paper
    tolerance: 1.5
    note: *penalty
  - name: sat-flickr8k-hard
    benchmark: Flickr8k
    setting: hard attention
    chain: [{recipe: sat-flickr8k-hard, data: flickr8k, examples: 3000000, gflop: 2.6}]
    metric: bleu4
    samples: 1000
    figure: 21.3
    source: *paper
    tolerance: 1.5
    note: *penalty
  - name: sat-flickr30k-soft
    benchmark: Flickr30k
    setting: soft attention
    chain: [{recipe: sat-flickr30k, data: flickr30k, examples: 14500000, gflop: 2.6}]
    metric: bleu4
    figure: 19.1
    source: *paper
    tolerance: 1.5
    note: *penalty
  - name: sat-flickr30k-hard
    benchmark: Flickr30k
    setting: hard attention
    chain: [{recipe: sat-flickr30k-hard, data: flickr30k, examples: 14500000, gflop: 2.6}]
    metric: bleu4
    figure: 19.9
    source: *paper
    tolerance: 1.5
    note: *penalty
  - name: sat-coco-soft
    benchmark: COCO
    setting: soft attention
    chain: [{recipe: sat-coco, data: karpathy, examples: 57000000, gflop: 2.6}]
    metric: bleu4
    samples: 5000
    figure: 24.3
    source: *paper
    tolerance: 1.5
    note: *penalty
  - name: sat-coco-hard
    benchmark: COCO
    setting: hard attention
    chain: [{recipe: sat-coco-hard, data: karpathy, examples: 57000000, gflop: 2.6}]
    metric: bleu4
    samples: 5000
    figure: 25.0
    source: *paper
    tolerance: 1.5
    note: *penalty
  - name: sat-flickr8k-soft-cpu
    benchmark: Flickr8k
    setting: "soft attention, SigLIP"
    chain: [{recipe: sat-flickr8k-cpu, data: flickr8k, changes: {model.attention: soft}}]
    metric: bleu4
    scale: small
    result: sat-flickr8k-cpu
    note: *siglip
  - name: sat-flickr8k-hard-cpu
    benchmark: Flickr8k
    setting: "hard attention, SigLIP"
    chain: [{recipe: sat-flickr8k-cpu, data: flickr8k, changes: {model.attention: hard}}]
    metric: bleu4
    scale: small
    result: sat-flickr8k-cpu-hard
    note: *siglip
