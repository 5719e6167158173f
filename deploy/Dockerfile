# From the repository's root: docker build -f deploy/Dockerfile -t tickwire-arcade .

FROM node:20-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
# The build bundles the games' pages.
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package tickwire-arcade

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 /data
COPY --from=build /source/target/release/tickwire-arcade /usr/local/bin/
USER 10001:10001
# A platform that sets PORT replaces this one.
ENV PORT=3000 TICKWIRE_DATA=/data
EXPOSE 3000 3000/udp
# No shell, so that SIGTERM reaches the server.
ENTRYPOINT ["tickwire-arcade"]
