# The web server, a scheduler and workers. Only the web server has the data volume.
x-symptrace: &symptrace
  build: .
  image: symptrace
  pull_policy: never
  restart: unless-stopped
  init: true
  depends_on:
    keys: {condition: service_completed_successfully}
  volumes: ["keys:/keys:ro"]
  healthcheck: {disable: true}
  environment: &cluster
    SYMPTRACE_TLS: /keys
    SYMPTRACE_SCHEDULER: tls://scheduler:8786

services:
  keys:
    <<: *symptrace
    command: symptrace cluster keys
    restart: "no"
    depends_on: {}
    volumes: ["keys:/keys"]
  scheduler:
    <<: *symptrace
    command: symptrace cluster scheduler --host 0.0.0.0 --port 8786
  worker:
    <<: *symptrace
    command: symptrace cluster worker
    environment: {<<: *cluster, SYMPTRACE_WORKERS: "1"}
    deploy: {replicas: 2}
  web:
    <<: *symptrace
    ports: ["127.0.0.1:8050:8050"]
    volumes: ["keys:/keys:ro", "data:/data"]
    healthcheck: {}
    environment:
      <<: *cluster
      SYMPTRACE_PASSWORD: ${SYMPTRACE_PASSWORD:-}
      SYMPTRACE_HOSTS: ${SYMPTRACE_HOSTS:-}
      SYMPTRACE_JOB_HOURS: ${SYMPTRACE_JOB_HOURS:-}

volumes:
  data:
  keys:
