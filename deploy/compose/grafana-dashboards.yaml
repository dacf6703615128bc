apiVersion: 1
providers:
  - { name: readygate, type: file, options: { path: /etc/dashboards } }
