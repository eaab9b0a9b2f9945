# Put CRAWLADMIN_SECRET_KEY and POSTGRES_PASSWORD (letters and digits) into deploy/.env, then:
#   docker compose up --detach --scale fetch=4
#   docker compose exec web crawladmin createsuperuser
# Every other variable in that file reaches crawladmin too, but for those that are fixed below.
name: crawladmin

x-crawladmin: &crawladmin
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    CRAWLADMIN_HOME: /data
    DATABASE_URL: postgres://crawladmin:${POSTGRES_PASSWORD:?}@postgres/crawladmin
    CELERY_BROKER_URL: redis://redis/0
    CRAWLADMIN_SECRET_KEY: ${CRAWLADMIN_SECRET_KEY:?}
    CRAWLADMIN_URL: ${CRAWLADMIN_URL:-http://localhost:8000}
    # By its IP address, since Chromium answers DevTools under no host name but localhost.
    CRAWLADMIN_BROWSER: ${CRAWLADMIN_BROWSER:-http://172.31.250.2:9222}
  volumes: [home:/data]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_USER: crawladmin, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}"}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=crawladmin]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
  # It renders pages that need JavaScript. It gets no secrets, and its network has no way out.
  browser:
    image: chromedp/headless-shell:latest
    command: [--force-webrtc-ip-handling-policy=disable_non_proxied_udp]
    init: true
    restart: unless-stopped
    shm_size: 2gb
    networks:
      browser: {ipv4_address: 172.31.250.2}
  migrate:
    <<: *crawladmin
    restart: "no"
    command: crawladmin migrate
    depends_on:
      postgres: {condition: service_healthy}
  web:
    <<: *crawladmin
    command: granian --interface wsgi --blocking-threads 8 --host 0.0.0.0 crawladmin.wsgi:application
    ports: ["127.0.0.1:8000:8000"]
    networks: [default, browser]
  beat:
    <<: *crawladmin
    command: celery -A crawladmin beat
  tick:
    <<: *crawladmin
    command: celery -A crawladmin worker --pool solo --queues tick
  deliver:
    <<: *crawladmin
    command: celery -A crawladmin worker --pool solo --queues deliver,propagate
  fetch:
    <<: *crawladmin
    command: celery -A crawladmin worker --pool solo --queues fetch,propagate
    networks: [default, browser]

networks:
  browser:
    internal: true
    ipam:
      config: [{subnet: 172.31.250.0/24, ip_range: 172.31.250.128/25}]

volumes: {home: {}, postgres: {}}
