name: tickwire

x-node: &node
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    TICKWIRE_REDIS: redis://redis
    # nginx may send each of the dashboard's requests to another node.
    TICKWIRE_ADMIN_TOKEN: "${TICKWIRE_ADMIN_TOKEN:?set it to the output of openssl rand -hex 16}"
    # Only nginx can reach the nodes from outside.
    TICKWIRE_TRUSTED_PROXY: 172.16.0.0/12,192.168.0.0/16
  stop_grace_period: 30s
  restart: unless-stopped
  depends_on:
    redis:
      condition: service_healthy

services:
  node1: *node
  node2: *node
  node3: *node

  redis:
    image: redis:7.2
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: [redis:/data]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s

  nginx:
    image: nginx:stable
    ports: ["127.0.0.1:3000:8080"]
    volumes: [./nginx.conf:/etc/nginx/nginx.conf:ro]
    restart: unless-stopped
    depends_on: [node1, node2, node3]

volumes:
  redis:
