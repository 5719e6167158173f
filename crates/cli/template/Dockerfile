# docker build -t game .
# docker run -p 3000:3000 -v game-data:/data game
#
# The build sees only this folder and the public network. If Cargo.toml takes Tickwire from a checkout elsewhere, or
# from a private repository, run `tickwire vendor` first.

FROM node:22-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
# The build bundles the game's page.
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN cargo fetch || { echo "If Tickwire is out of this build's reach, run 'tickwire vendor' in the project." >&2; exit 1; }
RUN cargo build --release

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 10001 -g 10001 /data
COPY --from=build /source/target/release/my-game /usr/local/bin/game
USER 10001:10001
# A platform that sets PORT replaces this one.
ENV PORT=3000 TICKWIRE_DATA=/data
EXPOSE 3000 3000/udp
# No shell, so that SIGTERM reaches the server.
ENTRYPOINT ["game"]
