# A starting point. The alerts and the dashboard expect the job to be named numinfo.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: numinfo
    authorization:
      # Holds the secret of a key of scope read.
      credentials_file: numinfo-api-key
    static_configs:
      - targets: [127.0.0.1:9888]
