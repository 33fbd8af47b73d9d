rule_files: [../../infra/prometheus/rules.yml]
evaluation_interval: 1m

tests:
  # All is well, but for alerts that somebody has.
  - interval: 1m
    input_series:
      - { series: 'up{job="stallwatch"}', values: '1x40' }
      - { series: 'stallwatch_open_incidents{site="default"}', values: '0x40' }
      - { series: 'stallwatch_lag_seconds', values: '15x40' }
      - {
          series: 'stallwatch_scope_alerts{severity="critical",state="acknowledged"}',
          values: '1x40',
        }
      - { series: 'stallwatch_scope_alerts{severity="critical",state="silenced"}', values: '1x40' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: []
  # It is down, and then not even in the configuration.
  - interval: 1m
    input_series:
      - { series: 'up{job="stallwatch"}', values: '0x40' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="StallwatchDown"}', value: 1 }
  - interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: '1x40' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="StallwatchDown"}', value: 1 }
  # Only a gateway runs.
  - interval: 1m
    input_series:
      - { series: 'up{job="stallwatch"}', values: '1x40' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - { labels: '{alertname="StallwatchNotAlerting"}', value: 1 }
  # All else goes wrong.
  - interval: 1m
    input_series:
      - { series: 'up{job="stallwatch"}', values: '1x40' }
      - { series: 'stallwatch_open_incidents{site="default"}', values: '0x40' }
      - { series: 'stallwatch_lag_seconds', values: '300x40' }
      - { series: 'stallwatch_problems{kind="fault"}', values: '1x40' }
      - { series: 'stallwatch_problems{kind="warning"}', values: '1x40' }
      - { series: 'stallwatch_receiver_failing_since_timestamp_seconds', values: '60x40' }
      - { series: 'stallwatch_scope_alerts{severity="critical",state="active"}', values: '1x40' }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="StallwatchLagging"}', value: 1 }
          - { labels: '{alertname="StallwatchImpaired"}', value: 1 }
          - { labels: '{alertname="StallwatchNeedsAttention"}', value: 1 }
          - { labels: '{alertname="StallwatchReceiverFailing"}', value: 1 }
          - { labels: '{alertname="StallwatchCriticalUnattended"}', value: 1 }
