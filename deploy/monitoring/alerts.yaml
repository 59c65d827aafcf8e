# Prometheus alert rules. Each deployment of lmstream should be a scrape job of its own, with
# "lmstream" in its name.
groups:
  - name: lmstream
    rules:
      - alert: LmstreamDown
        expr: up{job=~".*lmstream.*"} == 0 or absent(up{job=~".*lmstream.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A replica does not answer, or there is none. Read its log.

      - alert: LmstreamDependencyDown
        expr: min by (job, dependency) (lmstream_dependency_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Cannot reach {{ $labels.dependency }}, so input waits. Run lmstream doctor."

      - alert: LmstreamFallingBehind
        expr: >-
          sum by (job, topic) (lmstream_consumer_lag_records) > 10000
          and deriv(sum by (job, topic) (lmstream_consumer_lag_records)[10m:1m]) >= 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The lag on {{ $labels.topic }} is not shrinking. Add replicas or partitions."

      - alert: LmstreamNoLearner
        expr: max by (job) (lmstream_learner) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nothing learns from feedback. One replica needs the role all or learner.

      - alert: LmstreamFeedbackStuck
        expr: max by (job) (lmstream_pending_feedback) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Feedback is piling up unlearnt. Run lmstream status.

      - alert: LmstreamOutboxStuck
        expr: max by (job) (lmstream_outbox_records) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Results are not reaching the results topic. Run lmstream doctor.

      - alert: LmstreamTaskFailing
        expr: sum by (job, task) (increase(lmstream_job_failures_total[10m])) >= 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The periodic job {{ $labels.task }} keeps failing. Read the log."

      - alert: LmstreamNoModel
        expr: max by (job) (lmstream_model_version) == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Documents are stored without labels. Send feedback, or run lmstream learn.

      - alert: LmstreamModelWillNotLoad
        expr: sum by (job) (increase(lmstream_model_load_failures_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A published model would not load, so an older one serves. Read the log.

      - alert: LmstreamRefusingRecords
        expr: >-
          sum by (job) (rate(lmstream_records_total{kind="dead_letter"}[10m]))
          / sum by (job) (rate(lmstream_records_total[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of records are refused. Run lmstream dead-letters list.

      - alert: LmstreamAccuracyLow
        # Only the random sample speaks for all traffic: other feedback favours mistakes.
        expr: >-
          sum by (job) (increase(lmstream_feedback_scored_total{sample="random", correct="false"}[1d]))
          / (sum by (job) (increase(lmstream_feedback_scored_total{sample="random"}[1d])) >= 50)
          > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The model got over a quarter of the randomly drawn reviews wrong.

      - alert: LmstreamDrift
        expr: max by (job, signal) (lmstream_drift) > 0.25
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Recent documents differ in {{ $labels.signal }}. Work through the review queue."
