server:
  http_listen_port: 3200
distributor:
  receivers:
    otlp:
      protocols:
        http:
          endpoint: tempo:4318
storage:
  trace:
    backend: local
    local: { path: /tmp/tempo/blocks }
    wal: { path: /tmp/tempo/wal }
usage_report:
  reporting_enabled: false
