# Merge this into your own prometheus.yml, and put rules.yml beside that.
rule_files: [rules.yml]

scrape_configs:
  - job_name: stallwatch
    # With `tls` in stallwatch.yaml, add: scheme: https
    authorization:
      # The file holds `tokens.read`. With no tokens, leave `authorization` out.
      credentials_file: /etc/prometheus/stallwatch.token
    static_configs:
      # In a cluster, list every process.
      - targets: ['127.0.0.1:9470']
