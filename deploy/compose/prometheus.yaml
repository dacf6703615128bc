global:
  scrape_interval: 5s
  evaluation_interval: 5s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: readygate
    static_configs:
      - targets: ["readygate-1:7433", "readygate-2:7433"]
