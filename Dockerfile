FROM node:22-trixie-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run bundle

# The gate alone.
FROM node:22-trixie-slim AS base
COPY --from=build /src/package.json /opt/joingate/
COPY --from=build /src/dist /opt/joingate/dist
# A new named volume takes its owner from the folder that it covers.
RUN ln -s /opt/joingate/dist/joingate.cjs /usr/local/bin/joingate \
  && install -d -o node -g node -m 700 /etc/joingate /var/lib/joingate /run/joingate

# A cluster member: the same command, and etcd.
FROM base AS member
RUN apt-get update \
  && apt-get install -y --no-install-recommends etcd-server etcd-client \
  && rm -rf /var/lib/apt/lists/*
COPY deploy/container/joingate-member /usr/local/bin/
# The image's `node` user, by number so that Kubernetes can see that it is not root.
USER 1000:1000
ENV JOINGATE_NODE_DIR=/var/lib/joingate
EXPOSE 2379 2380
ENTRYPOINT ["joingate-member"]

FROM base AS gate
USER 1000:1000
EXPOSE 9345
ENTRYPOINT ["joingate"]
CMD ["serve", "--dir", "/etc/joingate"]
