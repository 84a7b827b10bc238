# Temporal on PostgreSQL, its UI and one worker, on one machine. docs/install.md says what to set.
name: noderoll

x-admin-tools: &admin-tools
  image: temporalio/admin-tools:1.31.0
  entrypoint: [/bin/sh, -euc]
  restart: on-failure:5

services:
  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:-temporal}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP: while it initialises a new database it answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 3s
      retries: 40

  schema:
    <<: *admin-tools
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *password
    command:
      - |
        sql() { temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db "$$@"; }
        migrate() {
          sql "$$1" create
          sql "$$1" setup-schema -v 0.0
          sql "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs: [{ source: temporal, target: /etc/temporal/dynamic.yaml }]
    ports: ['127.0.0.1:7233:7233']
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 3s
      retries: 40

  namespace:
    <<: *admin-tools
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        temporal operator namespace describe --namespace default >/dev/null 2>&1 ||
          temporal operator namespace create --namespace default --retention 30d

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ['127.0.0.1:8233:8080']

  worker:
    build: .
    # A kubeconfig is usually readable by its owner alone.
    user: ${WORKER_USER:-1000:1000}
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    depends_on:
      namespace: { condition: service_completed_successfully }
    env_file: [{ path: .env, required: false }]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
      KUBECONFIG: /run/secrets/kubeconfig
      NODEROLL_METRICS_PORT: 9464
      # Taken from your shell, or from .env.
      NODEROLL_CLUSTER:
      AWS_REGION:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
    secrets: [kubeconfig]
    ports: ['127.0.0.1:9464:9464']
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 10s
      start_period: 30s

configs:
  temporal:
    content: |
      system.enableActivityEagerExecution: [{ value: true }]

secrets:
  kubeconfig:
    file: ${WORKER_KUBECONFIG:-./kubeconfig}

volumes:
  postgres:
