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
    work_pool: &pool
      name: overpaint
      job_variables:
        env:    # no telemetry; Prefect reads its switches before it loads the flow
          DO_NOT_TRACK: "1"
          HF_HUB_DISABLE_TELEMETRY: "1"
          PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
          PREFECT_SERVER_ANALYTICS_ENABLED: "false"
          PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"
          RAY_USAGE_STATS_ENABLED: "0"

  - name: research
    description: Builds a dataset from photos, benchmarks the detectors on it and scores their maps.
    entrypoint: overpaint.flows.chain.chain
    concurrency_limit: 1
    parameters:
      images: /data/coco/val2017
      annotations: /data/coco/annotations/instances_val2017.json
      settings: {out: /data/overpaint}    # any keys of params.yaml
    work_pool: *pool
