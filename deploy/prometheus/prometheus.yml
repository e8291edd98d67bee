rule_files:
  - alerts.yml

scrape_configs:
  - job_name: fairmark
    scrape_interval: 30s
    authorization:
      # fairmark token create --role reviewer --name prometheus > fairmark-token
      credentials_file: fairmark-token
    static_configs:
      - targets: ["localhost:8470"]
