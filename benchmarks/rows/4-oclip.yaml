# oCLIP.
# A figure stands here only where it is confirmed.
stages:
  - &oclip {recipe: oclip-synthtext, data: synthtext, examples: 80000000, gflop: 194}
  - &totaltext {recipe: oclip-totaltext, data: totaltext, takes: backbone, examples: 680000, gflop: 1010}
  - &weak {recipe: oclip-lsvt-weak, data: lsvt, examples: 40000000, gflop: 200}
texts:
  - &paper "arXiv 2203.03911, as summarised by others."
  - &official "The README of bytedance/oclip."
  - &mmocr "MMOCR's, which picks its threshold on test. The paper's is not known."
  - &unconfirmed "The figure is unconfirmed."
  - &gains "Only the gains are known: 2.5 for detection, and 4.8 with another spotter."
  - &protocol "The protocol iou is a guess."
  - &imagenet "The protocol iou, and ImageNet's weights, are guesses."
rows:
  - name: oclip-totaltext
    benchmark: Total-Text
    setting: "PSENet, oCLIP"
    chain: [*oclip, *totaltext]
    metric: hmean
    figure: 85.5
    source: *official
    samples: 300
    note: *protocol
  - name: oclip-totaltext-r101
    benchmark: Total-Text
    setting: "PSENet, oCLIP, ResNet-101"
    chain: [{recipe: oclip-synthtext, data: synthtext, changes: {model.encoder: resnet101_clip_gap}, examples: 80000000, gflop: 310}, {recipe: oclip-totaltext, data: totaltext, takes: backbone, examples: 680000, gflop: 1250}]
    metric: hmean
    figure: 85.9
    source: *official
    samples: 300
    note: *protocol
  - name: oclip-totaltext-web
    benchmark: Total-Text
    setting: "PSENet, oCLIP on web images"
    chain: [{recipe: oclip-synthtext, data: web, changes: {data.name: null}}, *totaltext]
    metric: hmean
    figure: 86.7
    source: *official
    unavailable: its web images have no known public copy
  - name: oclip-totaltext-none
    benchmark: Total-Text
    setting: "PSENet, no pre-training on text"
    chain: [{recipe: oclip-totaltext, data: totaltext, changes: {model.encoder: resnet50.a1_in1k, model.pretrained: true}, examples: 680000, gflop: 1010}]
    metric: hmean
    figure: 78.3
    source: *paper
    samples: 300
    note: *imagenet
  - name: oclip-totaltext-supervised
    benchmark: Total-Text
    setting: "PSENet, supervised on SynthText"
    chain: [{recipe: oclip-synthtext-supervised, data: synthtext, examples: 2400000, gflop: 1010}, {recipe: oclip-totaltext, data: totaltext, takes: init, examples: 680000, gflop: 1010}]
    metric: hmean
    figure: 82.6
    source: *paper
    samples: 300
    note: *protocol
  - name: oclip-totaltext-25-percent
    benchmark: Total-Text
    setting: "PSENet, oCLIP on 25 % of the words"
    chain: [{recipe: oclip-synthtext, data: synthtext, changes: {model.word_share: 0.25}, examples: 80000000, gflop: 194}, *totaltext]
    metric: hmean
    source: *unconfirmed
  - name: oclip-totaltext-50-percent
    benchmark: Total-Text
    setting: "PSENet, oCLIP on 50 % of the words"
    chain: [{recipe: oclip-synthtext, data: synthtext, changes: {model.word_share: 0.5}, examples: 80000000, gflop: 194}, *totaltext]
    metric: hmean
    source: *unconfirmed
  - name: oclip-totaltext-75-percent
    benchmark: Total-Text
    setting: "PSENet, oCLIP on 75 % of the words"
    chain: [{recipe: oclip-synthtext, data: synthtext, changes: {model.word_share: 0.75}, examples: 80000000, gflop: 194}, *totaltext]
    metric: hmean
    source: *unconfirmed
  - name: oclip-totaltext-bcl
    benchmark: Total-Text
    setting: "PSENet, BCL alone"
    chain: [{recipe: oclip-synthtext, data: synthtext, changes: {model.character_aware: false, model.decoder: false}, examples: 80000000, gflop: 194}, *totaltext]
    metric: hmean
    source: *unconfirmed
  - name: oclip-totaltext-cae-bcl
    benchmark: Total-Text
    setting: "PSENet, CAE and BCL"
    chain: [{recipe: oclip-synthtext, data: synthtext, changes: {model.decoder: false}, examples: 80000000, gflop: 194}, *totaltext]
    metric: hmean
    source: *unconfirmed
  - name: oclip-totaltext-cae-vtd
    benchmark: Total-Text
    setting: "PSENet, CAE and VTD"
    chain: [{recipe: oclip-synthtext, data: synthtext, changes: {model.contrastive: false}, examples: 80000000, gflop: 194}, *totaltext]
    metric: hmean
    source: *unconfirmed
  - name: oclip-totaltext-cpu
    benchmark: Total-Text
    setting: "DBNet on ImageNet, no oCLIP"
    chain: [{recipe: oclip-totaltext-cpu, data: totaltext}]
    metric: hmean
    scale: small
    result: oclip-totaltext-cpu
  - name: oclip-totaltext-spotting-cpu
    benchmark: Total-Text
    setting: "spotting on ImageNet, no lexicon"
    chain: [{recipe: oclip-totaltext-cpu, data: totaltext}, {recipe: oclip-totaltext-spotting-cpu, data: totaltext, takes: init}]
    metric: hmean
    scale: small
    result: oclip-totaltext-spotting-cpu
    note: The time is that of the second stage.
  - name: oclip-ctw1500
    benchmark: CTW1500
    setting: "PSENet, oCLIP"
    chain: [*oclip, {recipe: oclip-ctw1500, data: ctw1500, takes: backbone, examples: 540000, gflop: 1010}]
    metric: hmean
    figure: 80.37
    source: *mmocr
  - name: oclip-ctw1500-none
    benchmark: CTW1500
    setting: "PSENet, no pre-training on text"
    chain: [{recipe: oclip-ctw1500, data: ctw1500, changes: {model.encoder: resnet50.a1_in1k, model.pretrained: true}, examples: 540000, gflop: 1010}]
    metric: hmean
    figure: 77.93
    source: *mmocr
  - name: oclip-icdar2015
    benchmark: ICDAR 2015
    setting: "DBNet, oCLIP"
    chain: [*oclip, {recipe: oclip-icdar2015, data: icdar2015, takes: backbone, examples: 1080000, gflop: 360}]
    metric: hmean
    samples: 500
    figure: 86.44
    source: *mmocr
  - name: oclip-icdar2015-none
    benchmark: ICDAR 2015
    setting: "DBNet, no pre-training on text"
    chain: [{recipe: oclip-icdar2015, data: icdar2015, changes: {model.encoder: resnet50.a1_in1k, model.pretrained: true}, examples: 1080000, gflop: 360}]
    metric: hmean
    samples: 500
    figure: 85.04
    source: *mmocr
  - name: oclip-icdar2015-cpu
    benchmark: ICDAR 2015
    setting: "DBNet on ImageNet, no oCLIP"
    chain: [{recipe: oclip-icdar2015-cpu, data: icdar2015}]
    metric: hmean
    scale: small
    result: oclip-icdar2015-cpu
  - name: oclip-lsvt
    benchmark: LSVT
    setting: "detection, oCLIP on weak labels"
    chain: [*weak, {recipe: oclip-lsvt, data: lsvt, takes: backbone, examples: 1740000, gflop: 1010}]
    metric: hmean
    split: val
    source: *gains
  - name: oclip-lsvt-none
    benchmark: LSVT
    setting: "detection, no pre-training on text"
    chain: [{recipe: oclip-lsvt, data: lsvt, changes: {model.encoder: resnet50.a1_in1k, model.pretrained: true}, examples: 1740000, gflop: 1010}]
    metric: hmean
    split: val
    source: *gains
  - name: oclip-lsvt-spotting
    benchmark: LSVT
    setting: "spotting, oCLIP on weak labels"
    chain: [*weak, {recipe: oclip-lsvt-spotting, data: lsvt, takes: backbone, examples: 3500000, gflop: 370}]
    metric: hmean
    split: val
    source: *gains
  - name: oclip-lsvt-spotting-none
    benchmark: LSVT
    setting: "spotting, no pre-training on text"
    chain: [{recipe: oclip-lsvt-spotting, data: lsvt, changes: {model.encoder: resnet50.a1_in1k, model.pretrained: true}, examples: 3500000, gflop: 370}]
    metric: hmean
    split: val
    source: *gains
  - name: oclip-scenes-cpu
    benchmark: Generated scenes
    setting: oCLIP from random weights
    chain: [{recipe: oclip-scenes-cpu, data: null}]
    metric: char_accuracy
    scale: synthetic
    result: oclip-scenes-cpu
