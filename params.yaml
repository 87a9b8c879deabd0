# Every setting, at its default. Commands read this file from the current folder, and flags override it.

out: overpaint-out
store:                  # a folder or an object store's URL; blank is `store` under `out`
detector: auto          # auto, likeness, trace, turn, regap, aeroblade, hfi, rdd, rigid or hf:MODEL
fpr: 0.01               # the share of real photos that may be flagged
fdr:                    # in place of fpr: the share of the flagged images that may be false alarms
calibration:            # a calibration file; blank finds the one that matches
context: false          # whether a scan also looks for objects that do not belong
context_model:          # a file from `overpaint dataset learn`; blank takes the shipped one
device: auto            # auto, cpu, cuda or mps
precision: auto         # auto, float32 or bfloat16
shard_size: 32          # images in one Prefect task

ray:
  address:              # auto or HOST:PORT moves every task to that Ray cluster
  cpus:                 # for each task; blank takes four, or what the smallest node has
  gpus:                 # for each task; blank takes one if the cluster has any, and 0.5 puts two tasks on each

reconstruction:         # e(x) for regap, aeroblade, hfi and rdd
  autoencoders: [stabilityai/sd-vae-ft-mse]   # with several, the smallest error counts
  view: centre          # centre: the central square, resized; tile: the most textured one, not resized
  size: 512             # px
  distance: lpips-vgg2  # or lpips-vgg, lpips-alex, lpips-squeeze, dists, mse, psnr, ssim, cw-ssim, ms-ssim

edits:
  kinds: [add, fix, sem]
  add: splice           # each: splice, roundtrip, perturb, folder:DIR or a diffusers pipeline
  fix: roundtrip
  sem: perturb
  area: 0.25            # the share of the picture that add and fix repaint
  autoencoder: stabilityai/sd-vae-ft-mse      # of splice, roundtrip and perturb
  size: 512             # px; a diffusers pipeline works on about this much, squared
  steps: 30

regap:
  combine: max          # max, mean or min of the edits' gaps

rigid:
  model: facebook/dinov2-small
  noise: 0.05

turn:
  autoencoders: [stabilityai/sd-vae-ft-mse, stabilityai/sdxl-vae]
  tile: 160             # px

likeness:
  weights:              # a file from `overpaint train` on generated images; blank takes the shipped one
  views: 3              # in how many ways `overpaint train` shares each of your images

trace:
  weights:              # a file from `overpaint train` on photos alone; blank takes the shipped one

classifier:
  ai_labels: []         # the labels of an hf: model that mean AI; empty takes those named like "ai" or "fake"

calibrate:
  conditions: [lossless, jpeg, shrunk, shrunk+jpeg]   # how each photo is saved; the rate holds for those named

train:
  autoencoders: [stabilityai/sd-vae-ft-mse, stabilityai/sd-vae-ft-ema, stabilityai/sdxl-vae]
  rounds: 4             # each makes one pair from a small photo, and up to four from a large one
  grain_steps: 7000
  structure_steps: 1200
  seam_steps: 5000
  region_steps: 1500
  seed: 0

geometry:
  size: 32              # px of the most textured tile
  steps: 100            # for the nearest point, and again for the singular values

bench:
  detectors: [auto, trace, turn, regap, aeroblade, hfi, rdd, rigid]
  condition: jpeg90     # how both classes are saved: jpegN, original, social, forwarded or cropped
  limit:                # images of each generator and class; blank takes all
  editors: []           # Table 4: each makes all of the edits
  autoencoders: []      # Table 5: besides reconstruction.autoencoders
  distances: [lpips-vgg, dists, mse, psnr, ssim, cw-ssim, ms-ssim]   # Table 6: besides reconstruction.distance
  jpeg_qualities: []    # Figure 4, such as [90, 80, 70, 60, 50]
  crop_percentages: []  # Figure 4, such as [90, 80, 70, 60, 50]
  curves: [regap, aeroblade, rigid]           # the detectors in Figure 4
  imported: []          # CSV files of other tools' scores
  resamples: 1000

dataset:
  editor: splice        # or a diffusers pipeline, such as stable-diffusion-v1-5/stable-diffusion-inpainting
  finder: facebook/detr-resnet-50             # any transformers object detector, or yolo:FILE
  confidence: 0.5       # from which that detector confirms the new object
  attempts: 3
  keep_class: false     # whether every attempt at a photo draws the same class
  smallest: 0.01        # the share of its photo that the box of a replaced object covers
  largest: 0.5
  dilation: 0.04        # of the object's size, added on each side
  crop: 1.5             # the side that the editor sees, in sides of the box
  blend: 4              # px over which the edit fades in
  val_share: 0.1        # of the photos that have no role
  test_share: 0.1
  seed: 0

judges:
  names: [visual]       # or statistical, MODEL, reasoning:MODEL, students:DIR, http://HOST:PORT/v1#MODEL or py:MODULE
  tokens: 24            # of a local model's reasoning on each criterion
  concurrency: 8        # requests to a server at once
  timeout: 120          # s
  retries: 3

students:
  model: HuggingFaceTB/SmolVLM-256M-Instruct  # the paper's is Qwen/Qwen2.5-VL-3B-Instruct
  teacher:              # a judge; blank takes the only one, or the one that agrees best with a person
  prompts:              # a clone of COinCO's code, to ask in its very words; blank asks the same in ours
  tokens: 512           # that a student, or a `reasoning:` judge, may write for one criterion
  originals: true       # whether the untouched photos teach too
  steps: 80             # for each criterion
  batch: 4              # images in a step
  dropout: 0.0
  rank: 8
  rate: 0.001
  seed: 0

evaluation:             # for distil, predict and locate
  splits: [test]
  maps: []              # folders of other tools' maps
  condition: original   # for locate: original, jpegN, social or forwarded
  masks: auto           # or stored, or upright: the pixels that an untagged mask of a tagged photo lies over
  gammas: [1.2, 1.5, 2, 3, 5, 10]             # of the context enhancement; [] leaves it out
  judge:                # that picks the objects to enhance; blank takes the first of judges.names
  annotations:          # their masks, as COCO instances or a folder like COinCO's all_masks; blank detects them
  segmenter:            # outlines a box: a Segment Anything model, such as facebook/sam-vit-base; blank is built in

pipeline:               # for `dvc repro` alone
  data: data/embedded.yaml                    # or a dataset that `overpaint bench` reads, or a folder of photos
  annotations:          # COCO instances of the photos in data; blank leaves the objects to dataset.finder
  limit: 1000           # images of each generator, class and role
  autoencoders: [stabilityai/sd-vae-ft-mse, stabilityai/sdxl-vae]    # make a generated class for data that has none
  small:                # used instead of the settings above while the data is embedded, so that two cores suffice
    detector: trace
    fpr: 0.05
    size: 32            # reconstruction.size
    tile: 32            # turn.tile
    editors: [perturb]
    autoencoders: [stabilityai/sdxl-vae]
    jpeg_qualities: [90, 60]
    crop_percentages: [70]
    splits: [train]     # five photos leave nothing to hold out
    steps: 2            # students.steps
    tokens: 0           # students.tokens
    batch: 2            # students.batch
    train:
      autoencoders: [stabilityai/sd-vae-ft-mse]
      rounds: 1
      grain_steps: 4
      structure_steps: 4
      seam_steps: 4
      region_steps: 4
      seed: 0
