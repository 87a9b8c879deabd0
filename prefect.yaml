# `prefect deploy --all` registers these on your Prefect server. Their workers need Overpaint installed.

name: overpaint

deployments:
  - name: scan
    description: Scans a folder every hour. A run that falls due during another is dropped.
    entrypoint: overpaint.flows.schedule.scheduled_scan
    schedules: [{cron: "0 * * * *"}]
    parameters:
      folder: /data/incoming
      settings: {out: /data/scans}
    work_pool: {name: overpaint}

  - name: research
    description: Builds a dataset from photos, benchmarks the detectors on it and scores their maps.
    entrypoint: overpaint.flows.chain.chain
    concurrency_limit: 1
    parameters:
      images: /data/coco/val2017
      annotations: /data/coco/annotations/instances_val2017.json
      settings: {out: /data/overpaint}    # any keys of params.yaml
    work_pool: {name: overpaint}
