# Debian, because Temporal's native module needs glibc.
ARG BASE=node:22-bookworm-slim

FROM ${BASE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts
COPY . .
RUN npm run build && rm -r dist/bench dist/chaos dist/conformance dist/.tsbuildinfo
RUN npm prune --omit=dev --ignore-scripts
# Temporal ships its native module for five platforms.
RUN find node_modules/@temporalio/core-bridge/releases -mindepth 1 -maxdepth 1 ! -name "$(uname -m)-unknown-linux-gnu" -exec rm -r {} +

FROM ${BASE}
# That module verifies TLS against the system's authorities, which the slim image lacks.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -r /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
RUN ln -s /app/dist/cli/main.js /usr/local/bin/noderoll
# By default glibc keeps freed memory in a pool for each of the worker's threads.
ENV NODE_ENV=production MALLOC_ARENA_MAX=2
USER 1000:1000
ENTRYPOINT ["noderoll"]
CMD ["worker"]
