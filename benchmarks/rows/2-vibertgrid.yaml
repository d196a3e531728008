# ViBERTgrid.
# A figure stands here only where it is confirmed.
texts:
  - &paper "arXiv 2105.11672, as quoted by ZeningLin/ViBERTgrid-PyTorch."
  - &unknown "The figure is not known."
  - &ceiling "Copying from SROIE's transcripts cannot pass 92.9 under the strict rule."
  - &ablation "Running this ablation on SROIE, at these rates, is a guess."
rows:
  - name: vibertgrid-sroie-bert
    benchmark: SROIE
    setting: BERT-base
    chain: [{recipe: vibertgrid-sroie, data: sroie, examples: 18600, gflop: 500}]
    metric: f1
    samples: 347
    figure: 96.25
    source: *paper
    note: *ceiling
  - name: vibertgrid-sroie-roberta
    benchmark: SROIE
    setting: RoBERTa-base
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.text_encoder: FacebookAI/roberta-base}, examples: 18600, gflop: 500}]
    metric: f1
    samples: 347
    figure: 96.4
    source: *paper
    note: *ceiling
  - name: vibertgrid-sroie-no-text
    benchmark: SROIE
    setting: the image alone
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.text: false}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-no-image
    benchmark: SROIE
    setting: the text alone
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.image: false}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-no-cnn
    benchmark: SROIE
    setting: no CNN
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.cnn: false}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-frozen
    benchmark: SROIE
    setting: frozen BERT
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.joint: false}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-adamw
    benchmark: SROIE
    setting: AdamW for all
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {train.optimizers.cnn: {name: adamw, lr: 0.00002}, train.optimizers.head: {name: adamw, lr: 0.00002}}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-sgd
    benchmark: SROIE
    setting: SGD for all
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {train.optimizers.text: {name: sgd, lr: 0.016}}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-c2
    benchmark: SROIE
    setting: fusion at C2
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.fusion_stage: 2}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-c4
    benchmark: SROIE
    setting: fusion at C4
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.fusion_stage: 4}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-c5
    benchmark: SROIE
    setting: fusion at C5
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.fusion_stage: 5}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-no-early
    benchmark: SROIE
    setting: no early fusion
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.early_fusion: false}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-no-late
    benchmark: SROIE
    setting: no late fusion
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.late_fusion: false}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-no-auxiliary
    benchmark: SROIE
    setting: no auxiliary head
    chain: [{recipe: vibertgrid-sroie, data: sroie, changes: {model.auxiliary_weight: 0}, examples: 18600, gflop: 500}]
    metric: f1
    source: *unknown
    note: *ablation
  - name: vibertgrid-sroie-cpu
    benchmark: SROIE
    setting: "ViBERTgrid, MiniLM"
    chain: [{recipe: vibertgrid-sroie-cpu, data: sroie}]
    metric: f1
    scale: small
    result: vibertgrid-sroie-cpu
  - name: vibertgrid-invoice
    benchmark: INVOICE
    setting: BERT-base
    chain: [{recipe: vibertgrid-sroie, data: invoice, changes: {data.name: null}, examples: 797775, gflop: 500}]
    metric: f1
    source: *unknown
    unavailable: INVOICE has no public copy
  - name: vibertgrid-funsd-cpu
    benchmark: FUNSD
    setting: "given segments, MiniLM"
    chain: [{recipe: vibertgrid-funsd-cpu, data: funsd}]
    metric: f1
    scale: small
    result: vibertgrid-funsd-cpu
    note: The paper has no FUNSD result.
