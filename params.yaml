# Every setting, at its default. Commands read this file from the current folder, and flags override it.

out: overpaint-out
detector: auto          # auto, trace, turn, aeroblade or hf:MODEL
fpr: 0.01               # the share of real photos that may be flagged
calibration:            # a calibration file; blank finds the one that matches
device: auto            # auto, cpu, cuda or mps
precision: auto         # auto, float32 or bfloat16
shard_size: 32          # images in one Prefect task

aeroblade:
  autoencoders: [stabilityai/sd-vae-ft-mse]   # with several, the smallest error counts
  size: 512             # px of the centre crop

turn:
  autoencoders: [stabilityai/sd-vae-ft-mse, stabilityai/sdxl-vae]
  tile: 160             # px

trace:
  weights:              # a file from `overpaint train`; blank takes the shipped one

classifier:
  ai_labels: []         # the labels of an hf: model that mean AI; empty takes those named like "ai" or "fake"

train:
  autoencoders: [stabilityai/sd-vae-ft-mse, stabilityai/sd-vae-ft-ema, stabilityai/sdxl-vae]
  rounds: 4             # each makes one pair from a small photo, and up to four from a large one
  grain_steps: 7000
  structure_steps: 1200
  seam_steps: 5000
  region_steps: 1500
  seed: 0
