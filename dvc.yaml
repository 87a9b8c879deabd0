# docs/pipeline.md explains the stages. Each lists only the settings that it reads.

stages:
  ingest:
    cmd: overpaint stage ingest
    deps:
      - ${pipeline.data}
      - flows/ingest.py
      - src/overpaint/bench/embedded.py
      - src/overpaint/inputs/layouts.py
      - src/overpaint/bench/selection.py
    params: [pipeline.data, pipeline.limit, pipeline.autoencoders]
    outs: [pipeline/data]

  dataset:
    cmd: overpaint stage dataset
    deps:
      - pipeline/data
      - flows/dataset.py
      - flows/objects.py
      - flows/publish.py
      - tasks/dataset.py
      - tasks/objects.py
      - src/overpaint/dataset
      - src/overpaint/editors
      - src/overpaint/object_detectors
    params: [dataset, edits.autoencoder, edits.size, edits.steps, pipeline.annotations]
    outs:
      - pipeline/dataset/attempts.jsonl
      - pipeline/dataset/manifest.csv
      - pipeline/dataset/images
      - pipeline/dataset/originals
      - pipeline/dataset/masks
      - pipeline/dataset/store/attempts:
          persist: true  # inpainting can take days, and each patch is keyed by all that made it

  label:
    cmd: overpaint stage label
    deps:
      - pipeline/dataset/attempts.jsonl
      - pipeline/dataset/images
      - flows/label.py
      - tasks/label.py
      - src/overpaint/context
      - src/overpaint/dataset
      - src/overpaint/judges
      - src/overpaint/shipped/context.safetensors
    params: [judges.names, judges.tokens]
    outs:
      - pipeline/dataset/judgements.jsonl
      - pipeline/dataset/README.md
      - pipeline/dataset/contact-sheet.png
      - pipeline/dataset/scores.db

  students:
    cmd: overpaint stage students
    deps:
      - pipeline/dataset/attempts.jsonl
      - pipeline/dataset/judgements.jsonl
      - flows/students.py
      - src/overpaint/context
      - src/overpaint/engine/vlm.py
      - src/overpaint/judges
    params: [students, evaluation.splits, pipeline.small.splits, pipeline.small.steps]
    outs: [pipeline/dataset/students, pipeline/dataset/students.json]

  predict:
    cmd: overpaint stage predict
    deps:
      - pipeline/dataset/attempts.jsonl
      - flows/predict.py
      - tasks/context.py
      - src/overpaint/context
      - src/overpaint/shipped/context.safetensors
    params: [context_model, dataset.finder, edits.autoencoder, evaluation.splits, pipeline.small.splits]
    outs: [pipeline/dataset/predictions.json]

  edit:
    cmd: overpaint stage edit
    deps:
      - pipeline/data
      - tasks/edit.py
      - src/overpaint/bench/plan.py
      - src/overpaint/imaging/conditions.py
      - src/overpaint/editors
      - src/overpaint/editors/edits.py
      - src/overpaint/engine/reconstruction.py
    params:
      - edits
      - reconstruction.view
      - reconstruction.size
      - bench.detectors
      - bench.condition
      - bench.limit
      - bench.editors
      - bench.jpeg_qualities
      - bench.crop_percentages
      - bench.curves
      - pipeline.small.size
      - pipeline.small.editors
      - pipeline.small.jpeg_qualities
      - pipeline.small.crop_percentages
    outs:
      - pipeline/store/edits:
          persist: true  # edits can take days, and each is keyed by all that made it

  train:
    cmd: overpaint stage train
    deps: [pipeline/data, flows/train.py, src/overpaint/training, src/overpaint/engine, src/overpaint/tracer/fusion.py]
    params: [train, turn, pipeline.small.train]
    outs: [pipeline/trace.safetensors]

  calibrate:
    cmd: overpaint stage calibrate
    deps: [pipeline/data, pipeline/trace.safetensors, flows/calibrate.py, src/overpaint/detectors]
    params: [detector, turn, reconstruction, edits, regap, rigid, classifier, pipeline.small.detector, pipeline.small.size]
    outs: [pipeline/calibration.json]

  score:
    cmd: overpaint stage score
    deps:
      - pipeline/data
      - pipeline/store/edits
      - pipeline/trace.safetensors
      - flows/bench.py
      - tasks/bench.py
      - src/overpaint/bench/plan.py
      - src/overpaint/imaging/conditions.py
      - src/overpaint/detectors
      - src/overpaint/engine
      - src/overpaint/engine/reconstruction.py
      - src/overpaint/scanning/scoring.py
    params:
      - reconstruction
      - edits
      - regap
      - rigid
      - turn
      - classifier
      - bench.detectors
      - bench.condition
      - bench.limit
      - bench.editors
      - bench.autoencoders
      - bench.distances
      - bench.jpeg_qualities
      - bench.crop_percentages
      - bench.curves
      - pipeline.small.size
      - pipeline.small.editors
      - pipeline.small.autoencoders
      - pipeline.small.jpeg_qualities
      - pipeline.small.crop_percentages
    outs: [pipeline/scores.json]

  evaluate:
    cmd: overpaint stage evaluate
    deps: [pipeline/scores.json, src/overpaint/bench]
    params: [bench.imported, bench.resamples]
    outs: [pipeline/bench]

  locate:
    cmd: overpaint stage locate
    deps:
      - pipeline/dataset/attempts.jsonl
      - pipeline/dataset/judgements.jsonl
      - pipeline/trace.safetensors
      - flows/locate.py
      - src/overpaint/context
      - src/overpaint/detectors
      - src/overpaint/engine
      - src/overpaint/locating
      - src/overpaint/shipped/context.safetensors
    params: [detector, context_model, dataset.finder, evaluation, pipeline.small.detector, pipeline.small.splits]
    outs: [pipeline/locate]

  database:
    cmd: overpaint stage database
    deps:
      - pipeline/data
      - pipeline/dataset/judgements.jsonl
      - pipeline/trace.safetensors
      - pipeline/calibration.json
      - pipeline/scores.json
      - pipeline/locate
      - db
    params: [fpr, context, context_model, dataset.finder, bench.imported, bench.resamples, pipeline.small.fpr]
    outs:
      - pipeline/scores.db
      - pipeline/store/scores:
          persist: true  # or another false-alarm rate would cost a whole scan

metrics:
  - pipeline/bench/metrics.json
  - pipeline/locate/metrics.json
  - pipeline/dataset/students.json
  - pipeline/dataset/predictions.json

plots:
  - pipeline/bench/distributions.png
  - pipeline/bench/robustness.png
  - pipeline/locate/enhancement.png
  - pipeline/locate/examples.png
  - AP after JPEG:
      x: {pipeline/bench/jpeg.csv: quality}
      y: {pipeline/bench/jpeg.csv: [regap, aeroblade, rigid]}
  - AP after cropping:
      x: {pipeline/bench/crop.csv: kept}
      y: {pipeline/bench/crop.csv: [regap, aeroblade, rigid]}
