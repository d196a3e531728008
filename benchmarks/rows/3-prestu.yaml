# PreSTU. Costs leave out the OCR of 15 million images.
# A figure stands here only where it is confirmed.
stages:
  - &splitocr {recipe: prestu-cc15m, data: cc15m, examples: 25600000, gflop: 2450}
  - &ocr {recipe: prestu-cc15m, data: cc15m, changes: {task: ocr}, examples: 25600000, gflop: 2450}
texts:
  - &paper "arXiv 2209.05534, as summarised by others."
  - &unconfirmed "The figure is unknown or unconfirmed."
  - &later "The ICCV version's, which may add a second objective. Its OCR is Google Cloud's."
  - &first "The 2022 version's. That it is of the val split is a guess."
rows:
  - name: prestu-textvqa
    benchmark: TextVQA
    setting: SPLITOCR
    chain: [*splitocr, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    figure: 56.3
    source: *paper
    note: *later
  - name: prestu-stvqa
    benchmark: ST-VQA
    setting: SPLITOCR
    chain: [*splitocr, {recipe: prestu-stvqa, data: stvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: anls
    samples: 4070
    figure: 65.5
    source: *paper
    note: *later
  - name: prestu-textvqa-val-none
    benchmark: TextVQA
    setting: no pre-training
    chain: [{recipe: prestu-textvqa, data: textvqa, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-none-no-words
    benchmark: TextVQA
    setting: "no pre-training, no OCR input"
    chain: [{recipe: prestu-textvqa, data: textvqa, changes: {data.words: none}, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-ocr
    benchmark: TextVQA
    setting: the OCR objective
    chain: [*ocr, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-ocr-no-words
    benchmark: TextVQA
    setting: "the OCR objective, no OCR input"
    chain: [*ocr, {recipe: prestu-textvqa, data: textvqa, takes: init, changes: {data.words: none}, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-splitocr
    benchmark: TextVQA
    setting: SPLITOCR
    chain: [*splitocr, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-splitocr-no-words
    benchmark: TextVQA
    setting: "SPLITOCR, no OCR input"
    chain: [*splitocr, {recipe: prestu-textvqa, data: textvqa, takes: init, changes: {data.words: none}, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-stvqa-val-none
    benchmark: ST-VQA
    setting: no pre-training
    chain: [{recipe: prestu-stvqa, data: stvqa, examples: 2560000, gflop: 2450}]
    metric: anls
    split: val
    source: *unconfirmed
  - name: prestu-stvqa-val-splitocr
    benchmark: ST-VQA
    setting: SPLITOCR
    chain: [*splitocr, {recipe: prestu-stvqa, data: stvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: anls
    split: val
    source: *unconfirmed
  - name: prestu-vizwiz-val-none
    benchmark: VizWiz
    setting: no pre-training
    chain: [{recipe: prestu-vizwiz, data: vizwiz, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-vizwiz-val-splitocr
    benchmark: VizWiz
    setting: SPLITOCR
    chain: [*splitocr, {recipe: prestu-vizwiz, data: vizwiz, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textcaps-val-none
    benchmark: TextCaps
    setting: no pre-training
    chain: [{recipe: prestu-textcaps, data: textcaps, examples: 2560000, gflop: 2450}]
    metric: cider
    split: val
    source: *unconfirmed
  - name: prestu-textcaps-val-none-no-words
    benchmark: TextCaps
    setting: "no pre-training, no OCR input"
    chain: [{recipe: prestu-textcaps, data: textcaps, changes: {data.words: none}, examples: 2560000, gflop: 2450}]
    metric: cider
    split: val
    source: *unconfirmed
  - name: prestu-textcaps-val-ocr
    benchmark: TextCaps
    setting: the OCR objective
    chain: [*ocr, {recipe: prestu-textcaps, data: textcaps, takes: init, examples: 2560000, gflop: 2450}]
    metric: cider
    split: val
    figure: 126.7
    source: *paper
    tolerance: 3
    note: *first
  - name: prestu-textcaps-val-ocr-no-words
    benchmark: TextCaps
    setting: "the OCR objective, no OCR input"
    chain: [*ocr, {recipe: prestu-textcaps, data: textcaps, takes: init, changes: {data.words: none}, examples: 2560000, gflop: 2450}]
    metric: cider
    split: val
    source: *unconfirmed
  - name: prestu-textcaps-val-splitocr
    benchmark: TextCaps
    setting: SPLITOCR
    chain: [*splitocr, {recipe: prestu-textcaps, data: textcaps, takes: init, examples: 2560000, gflop: 2450}]
    metric: cider
    split: val
    figure: 134.6
    source: *paper
    tolerance: 3
    note: *first
  - name: prestu-textcaps-val-splitocr-no-words
    benchmark: TextCaps
    setting: "SPLITOCR, no OCR input"
    chain: [*splitocr, {recipe: prestu-textcaps, data: textcaps, takes: init, changes: {data.words: none}, examples: 2560000, gflop: 2450}]
    metric: cider
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-224px
    benchmark: TextVQA
    setting: SPLITOCR at 224 pixels
    chain: [{recipe: prestu-cc15m, data: cc15m, changes: {model.resolution: 224}, examples: 25600000, gflop: 300}, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-384px
    benchmark: TextVQA
    setting: SPLITOCR at 384 pixels
    chain: [{recipe: prestu-cc15m, data: cc15m, changes: {model.resolution: 384}, examples: 25600000, gflop: 790}, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-480px
    benchmark: TextVQA
    setting: SPLITOCR at 480 pixels
    chain: [{recipe: prestu-cc15m, data: cc15m, changes: {model.resolution: 480}, examples: 25600000, gflop: 1270}, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-1-percent
    benchmark: TextVQA
    setting: "SPLITOCR on 1 % of the images"
    chain: [{recipe: prestu-cc15m, data: cc15m, changes: {data.share: 0.01}, examples: 25600000, gflop: 2450}, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-3-percent
    benchmark: TextVQA
    setting: "SPLITOCR on 3 % of the images"
    chain: [{recipe: prestu-cc15m, data: cc15m, changes: {data.share: 0.03}, examples: 25600000, gflop: 2450}, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-10-percent
    benchmark: TextVQA
    setting: "SPLITOCR on 10 % of the images"
    chain: [{recipe: prestu-cc15m, data: cc15m, changes: {data.share: 0.1}, examples: 25600000, gflop: 2450}, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-30-percent
    benchmark: TextVQA
    setting: "SPLITOCR on 30 % of the images"
    chain: [{recipe: prestu-cc15m, data: cc15m, changes: {data.share: 0.3}, examples: 25600000, gflop: 2450}, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textvqa-val-then-vqa
    benchmark: TextVQA
    setting: "SPLITOCR, then VQA on ST-VQA"
    chain: [*splitocr, {recipe: prestu-stvqa, data: stvqa, takes: init, examples: 2560000, gflop: 2450}, {recipe: prestu-textvqa, data: textvqa, takes: init, examples: 2560000, gflop: 2450}]
    metric: vqa_accuracy
    split: val
    source: *unconfirmed
  - name: prestu-textcaps-val-then-cap
    benchmark: TextCaps
    setting: "SPLITOCR, then CAP on CC15M"
    chain: [*splitocr, {recipe: prestu-cc15m, data: cc15m, takes: init, changes: {task: caption}, examples: 25600000, gflop: 2450}, {recipe: prestu-textcaps, data: textcaps, takes: init, examples: 2560000, gflop: 2450}]
    metric: cider
    split: val
    source: *unconfirmed
  - name: prestu-sroie-cpu
    benchmark: SROIE
    setting: "PreSTU, Flan-T5-small"
    chain: [{recipe: prestu-sroie-cpu, data: sroie}]
    metric: f1
    scale: small
    result: prestu-sroie-cpu
    note: The paper has no SROIE result.
  - name: prestu-scenes-cpu
    benchmark: Generated scenes
    setting: SPLITOCR from random weights
    chain: [{recipe: prestu-scenes-cpu, data: null}]
    metric: word_f1
    scale: synthetic
    result: prestu-scenes-cpu
